---
- name: Keep jobs coming, and watch which hosts take none
  hosts: slurm*:mesos*
  become: true
  gather_facts: false
  tasks:
    - name: Submit jobs
      ansible.builtin.command: systemd-run --unit submitter submit-jobs
      changed_when: true

    - name: Count the hosts that are out of service, twice a second
      ansible.builtin.command:
        argv:
          - systemd-run
          - --property=StandardOutput=file:/var/tmp/unavailable
          - sh
          - -c
          - while sleep 0.5; do {{ counters[inventory_hostname] }}; done
      vars:
        counters:
          slurm1: sinfo --noheader --Node --states=drain,down,no_respond | wc -l
          mesos1: >-
            python3 -c "import json, urllib.request as r;
            print(sum(not agent['active'] for agent in json.load(r.urlopen(r.Request('http://$(cat /etc/mesos/zk)/api/v1',
            json.dumps(dict(type='GET_AGENTS')).encode(), {'Content-Type': 'application/json'})))['get_agents']['agents']))"
      changed_when: true
      when: inventory_hostname in counters

- name: Upgrade the fleet
  hosts: localhost
  gather_facts: false
  tasks:
    # The limit works only as an extra variable.
    - name: Run the playbook as an operator would
      ansible.builtin.command:
        argv:
          - ansible-playbook
          - --inventory={{ ansible_inventory_sources | select('search', '/run/upgrade/') | first }}
          - gpufleet.nvidia.upgrade
          - -e
          - nvidia_driver_version={{ lab_driver.older }} gpu_upgrade_batch=4 gpu_upgrade_max_unavailable=2
      changed_when: true
      register: upgrade

    - name: Show its table
      ansible.builtin.debug:
        msg: "{{ upgrade.stdout_lines | select('match', 'OUTCOME|upgraded|unchanged') }}"
