---
- name: Refuse what cannot work
  ansible.builtin.fail:
    msg: "{{ gpu_host_plan.refusal }}"
  when: gpu_host_plan.refusal is truthy

# Not a loop: Ansible orders looped includes by the first host's list, which may start at a later role.
- name: Driver
  ansible.builtin.include_role:
    name: gpufleet.nvidia.nvidia_driver
  when: "'nvidia_driver' in gpu_host_plan.roles"

- name: CUDA
  ansible.builtin.include_role:
    name: gpufleet.nvidia.cuda_toolkit
  when: "'cuda_toolkit' in gpu_host_plan.roles"

- name: Device nodes
  ansible.builtin.include_role:
    name: gpufleet.nvidia.gpu_devices
  when: "'gpu_devices' in gpu_host_plan.roles"

- name: Mesos agent
  ansible.builtin.include_role:
    name: gpufleet.nvidia.mesos_agent
  when: "'mesos_agent' in gpu_host_plan.roles"

- name: Slurm node
  ansible.builtin.include_role:
    name: gpufleet.nvidia.slurm_node
  when: "'slurm_node' in gpu_host_plan.roles"

- name: Containers
  ansible.builtin.include_role:
    name: gpufleet.nvidia.gpu_containers
  when: "'gpu_containers' in gpu_host_plan.roles"

- name: Refresh the cached facts
  gpufleet.nvidia.gpu_facts:
  when: not ansible_check_mode
