---
- name: Gather GPU facts
  hosts: "{{ target | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check that no variable is lost
      gpufleet.nvidia._check_invocation:
      any_errors_fatal: true

    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:

    - name: Show what was found
      ansible.builtin.debug:
        msg: >-
          {{ ansible_facts.nvidia.gpus | length }} GPUs;
          driver {{ ansible_facts.nvidia.driver.loaded_version or 'not loaded' }};
          findings: {{ ansible_facts.nvidia.findings | map(attribute='id') | join(', ') or 'none' }}
