---
- name: Remove the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true
