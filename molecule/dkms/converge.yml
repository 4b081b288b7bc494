---
- name: Converge the host
  ansible.builtin.import_playbook: gpufleet.nvidia.converge
  vars:
    nvidia_driver_version: "{{ lab_driver.newer }}"
