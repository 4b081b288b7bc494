---
- name: Put the sample's facts in the cache
  hosts: all
  gather_facts: false
  tasks:
    - name: Set the facts that gpu_facts would have gathered
      ansible.builtin.set_fact:
        cacheable: true
        ansible_nvidia: "{{ lookup('template', 'facts.yml.j2') | from_yaml }}"
