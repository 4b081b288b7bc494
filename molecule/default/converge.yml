---
- name: Converge the fleet
  ansible.builtin.import_playbook: gpufleet.nvidia.converge
  vars:
    nvidia_driver_version: "{{ lab_driver.older }}"
