---
- name: The real module was built and is what the facts report
  hosts: lab
  become: true
  gather_facts: false
  tasks:
    - name: Read the module
      ansible.builtin.command: modinfo nvidia-current
      register: module
      changed_when: false

    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:

    - name: Compare
      ansible.builtin.assert:
        that:
          - "'NVreg_DeviceFileMode' in module.stdout"
          - ansible_facts.nvidia.driver.installed_version == lab_driver.newer
          - ansible_facts.nvidia.driver.installed_kernel_module == 'proprietary'
          - ansible_facts.nvidia.driver.pinned
