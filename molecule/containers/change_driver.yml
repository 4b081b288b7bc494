---
- name: Change the driver, without the containers' role
  hosts: lab
  become: true
  gather_facts: false
  roles:
    - role: gpufleet.nvidia.nvidia_driver
      nvidia_driver_version: "595"
