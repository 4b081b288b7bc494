---
- name: Run the matrix of faults
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the lab tests that are marked matrix
      ansible.builtin.command:
        cmd: pytest -q -p no:cacheprovider --numprocesses 2 -m matrix tests/hosts
        chdir: "{{ playbook_dir }}/../.."
      register: matrix
      changed_when: true

    - name: Show the count
      ansible.builtin.debug:
        msg: "{{ matrix.stdout_lines | last }}"
