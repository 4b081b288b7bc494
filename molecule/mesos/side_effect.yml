---
- name: Undo the loader cache, then reboot
  hosts: lab
  become: true
  gather_facts: false
  tasks:
    - name: Run ldconfig, as any library's package does
      ansible.builtin.command: ldconfig
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
