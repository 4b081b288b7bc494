---
- name: Check the wanted state against the host
  gpufleet.nvidia.plan_info:
    driver: "{{ lookup('gpufleet.nvidia._options', 'driver') }}"
    cuda_toolkit: "{{ lookup('gpufleet.nvidia._options', 'cuda_toolkit') }}"
    devices: "{{ lookup('gpufleet.nvidia._options', 'devices') }}"
    mesos_agent: "{{ lookup('gpufleet.nvidia._options', 'mesos_agent') }}"
    scheduler: "{{ gpu_host_scheduler | default(omit) }}"
    expected_gpus: "{{ gpu_host_expected_gpus | default(omit) }}"
    ignore_findings: "{{ gpu_host_ignore_findings | default(omit) }}"
  environment: "{{ proxy_env | default({}) }}"
  register: gpu_host_plan

- name: Refuse what cannot work
  ansible.builtin.fail:
    msg: "{{ gpu_host_plan.refusal }}"
  when: gpu_host_plan.refusal is truthy

- name: Run the roles that have work
  ansible.builtin.include_tasks: roles.yml
  vars:
    _gpu_host_has_planned: true
  when: gpu_host_plan.roles is truthy
