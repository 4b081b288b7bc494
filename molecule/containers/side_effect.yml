---
- name: Change the driver, without the containers' role
  hosts: lab
  become: true
  gather_facts: false
  pre_tasks:
    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:
      register: before
  roles:
    - role: gpufleet.nvidia.nvidia_driver
      nvidia_driver_version: "595"
  post_tasks:
    - name: Gather them again
      gpufleet.nvidia.gpu_facts:

    - name: Check that another driver is loaded
      ansible.builtin.assert:
        that: ansible_facts.nvidia.driver.loaded_version != before.ansible_facts.ansible_nvidia.driver.loaded_version
