---
- name: Converge GPU hosts
  hosts: "{{ target | default('all') }}"
  serial: "{{ gpu_host_serial | default(0) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check that no variable is lost
      gpufleet.nvidia._check_invocation:
      any_errors_fatal: true

    - name: Bring the host to the wanted state
      ansible.builtin.import_role:
        name: gpufleet.nvidia.gpu_host
        rolespec_validate: false # plan_info checks the same specs, and this would be one more task for every host
