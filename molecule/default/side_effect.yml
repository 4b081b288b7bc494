---
- name: Upgrade everything, then reboot
  hosts: lab
  become: true
  gather_facts: false
  tasks:
    - name: Run apt full-upgrade
      ansible.builtin.command: apt-get --yes --quiet full-upgrade # noqa: command-instead-of-module
      register: upgrade
      changed_when: false

    - name: Expect a newer driver on offer, and nothing moved
      ansible.builtin.command: apt-cache madison nvidia-smi
      register: offered
      changed_when: false
      failed_when: lab_driver.newer not in offered.stdout or '0 upgraded, 0 newly installed, 0 to remove' not in upgrade.stdout
      when: inventory_hostname != 'cpu'

    - name: Reboot
      ansible.builtin.reboot:
        test_command: systemctl is-system-running --wait | grep -E 'running|degraded'
