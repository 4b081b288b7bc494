---
- name: Check mode predicts the work and changes nothing
  hosts: lab
  become: true
  gather_facts: false
  vars:
    nvidia_driver_version: "{{ lab_driver.older }}"
    listing: find /etc /usr/local /var/lib/dpkg /var/lib/apt /var/cache/apt /dev/nvidia* /sys/module -printf '%p %T@\n' | sort
  tasks:
    - name: Use the installed driver once, since any NVML client creates the nodes that are missing beside nvidiactl
      ansible.builtin.command: nvidia-smi -L
      changed_when: true
      when: inventory_hostname == 'gpu2'

    - name: List the host's files
      ansible.builtin.shell: "{{ listing }}" # noqa: command-instead-of-shell
      changed_when: false
      register: before

    - name: Converge in check mode
      ansible.builtin.import_role:
        name: gpufleet.nvidia.gpu_host
      check_mode: true
      diff: true

    - name: List them again
      ansible.builtin.shell: "{{ listing }}" # noqa: command-instead-of-shell
      changed_when: false
      register: after

    - name: Compare
      ansible.builtin.assert:
        that:
          - before.stdout_lines | length > 100
          - after.stdout_lines | symmetric_difference(before.stdout_lines) == []
          - gpu_host_plan.roles == ([] if inventory_hostname == 'cpu' else ['nvidia_driver', 'gpu_devices', 'mesos_agent'])
          - inventory_hostname == 'cpu' or nvidia_driver_result is changed
          - inventory_hostname == 'cpu' or gpu_host_plan.steps | selectattr('deferred') | list | length == 2
