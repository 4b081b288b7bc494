---
- name: The GPU hosts are ready
  hosts: gpu8,gpu2
  become: true
  gather_facts: false
  vars:
    count: "{{ 8 if inventory_hostname == 'gpu8' else 2 }}"
    access: "{{ 'root 666' if inventory_hostname == 'gpu8' else 'video 660' }}"
  tasks:
    - name: Look at the nodes through their /dev/char links, before any NVIDIA tool can make them
      ansible.builtin.shell: |
        set -e
        for minor in $(seq 0 $(({{ count }} - 1))) 255; do stat -L -c '%G %a' /dev/char/195:$minor; done
        major=$(awk '$2 == "nvidia-uvm" {print $1}' /proc/devices)
        test /dev/char/$major:0 -ef /dev/nvidia-uvm
        test /dev/char/$major:1 -ef /dev/nvidia-uvm-tools
        test "$(stat -c %Hr /dev/nvidia-uvm)" = "$major"
      changed_when: false
      register: nodes

    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:

    - name: Ask the master
      ansible.builtin.uri:
        url: http://10.77.0.1:5050/api/v1
        method: POST
        body_format: json
        body: { type: GET_AGENTS }
        return_content: true
      register: master
      vars:
        agent: "{{ (master.content | from_json).get_agents.agents | selectattr('agent_info.hostname', '==', inventory_hostname) | first }}"
      until: agent.active
      failed_when: agent.total_resources | selectattr('name', '==', 'gpus') | sum(attribute='scalar.value') != count | int
      retries: 20
      delay: 1

    - name: Check the host
      vars:
        nvidia: "{{ ansible_facts.nvidia }}"
      ansible.builtin.assert:
        that:
          - nodes.stdout_lines == [access] * (count | int + 1)
          - nvidia.driver.loaded_version == lab_driver.older
          - nvidia.driver.packages.values() | reject('match', lab_driver.older) | list == []
          - nvidia.driver.pinned and not nvidia.driver.reboot_required
          - nvidia.gpus | map(attribute='persistence_mode') | unique == [true]
          - nvidia.findings | selectattr('severity', '==', 'error') | list == []
          - inventory_hostname != 'gpu8' or nvidia.gpus | map(attribute='minor') | list == [2, 3, 0, 1, 6, 7, 4, 5]
          - inventory_hostname != 'gpu8' or nvidia.schedulers.mesos.flags.isolation is match('cgroups/cpu,cgroups/mem,.*gpu/nvidia')

- name: The host without a GPU is untouched
  hosts: cpu
  become: true
  gather_facts: false
  tasks:
    - name: Look for files of ours
      ansible.builtin.command: find /etc /usr/local /var/lib -name '*gpufleet*'
      register: ours
      changed_when: false
      failed_when: ours.stdout != ''
