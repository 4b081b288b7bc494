---
- name: Converge the host
  hosts: lab
  become: true
  gather_facts: false
  roles:
    - role: gpufleet.nvidia.gpu_host
      gpu_containers_state: present
