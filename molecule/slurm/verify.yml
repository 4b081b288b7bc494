---
- name: An ordinary user's job can open its own GPU and no other
  hosts: lab
  gather_facts: false
  vars:
    # With no driver behind it, a node that may be opened gives ENXIO.
    opener: for n in 0 1 2 3; do cat /dev/nvidia$n 2>&1 | sed 's/.*. //; s/address/ENXIO/; s/permitted/EPERM/'; done
  tasks:
    - name: Run one job with a GPU and one without
      ansible.builtin.command:
        argv: "{{ ['timeout', '90', 'srun', '--chdir=/tmp'] + item + ['sh', '-c', opener] }}"
      loop: [[--gres=gpu:1], []]
      register: jobs
      changed_when: false

    - name: Compare
      ansible.builtin.assert:
        that:
          - jobs.results[0].stdout_lines | sort == ['ENXIO', 'EPERM', 'EPERM', 'EPERM']
          - jobs.results[1].stdout_lines == ['EPERM'] * 4

- name: The facts agree with Slurm's own AutoDetect=nvidia
  hosts: slurm24
  become: true
  gather_facts: false
  tasks:
    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:

    - name: Have slurmd detect the GPUs, and read the lines that were written
      ansible.builtin.shell: |
        set -eo pipefail
        cp -r /etc/slurm /tmp/detect
        echo AutoDetect=nvidia > /tmp/detect/gres.conf
        sed -i 's/Gres=gpu:4/Gres=gpu:{{ ansible_facts.nvidia.gpus[0].name | lower | replace(" ", "_") }}:4/' /tmp/detect/slurm.conf
        slurmd -G -f /tmp/detect/slurm.conf 2>&1 | grep 'Gres Name=gpu'
        rm -r /tmp/detect
      args:
        executable: /bin/bash
      register: detected
      changed_when: false

    - name: Compare
      vars:
        ours: "{{ (hostvars | gpufleet.nvidia.slurm_config([inventory_hostname])).gres_conf }}"
        pairs: Type=(\S+) .*File=(\S+)
      ansible.builtin.assert:
        that:
          - detected.stdout_lines | length == 4
          - detected.stdout | regex_findall(pairs) | sort == ours | regex_findall(pairs) | sort
