---
- name: Every host has the new driver, no job was lost, and the limit held
  hosts: slurm*:mesos*
  become: true
  gather_facts: false
  tasks:
    - name: Let one more job end, which shows that the host is in service, and stop submitting
      ansible.builtin.shell: |
        set -e
        seen=$(grep -c began /var/tmp/jobs)
        timeout 120 sh -c "until [ \$(grep -c began /var/tmp/jobs) -gt $seen ]; do sleep 0.5; done"
        touch /run/enough
        timeout 120 sh -c 'while systemctl is-active --quiet submitter; do sleep 0.5; done'
        cat /var/tmp/jobs
      register: jobs
      changed_when: true

    - name: Read the counts
      ansible.builtin.command: sort --unique /var/tmp/unavailable
      register: counts
      changed_when: false
      when: inventory_hostname in ['slurm1', 'mesos1']

    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:

    - name: Compare
      ansible.builtin.assert:
        that:
          - ansible_facts.nvidia.driver.loaded_version == lab_driver.older
          - jobs.stdout_lines | length > 2
          - jobs.stdout_lines == ['began', 'ended'] * (jobs.stdout_lines | length // 2)
          - counts is skipped or counts.stdout_lines | map('int') | max == 2
        success_msg: "{{ jobs.stdout_lines | length // 2 }} jobs"
