---
- name: A container gets exactly the GPU that it names, and the host's libcuda
  hosts: lab
  become: true
  gather_facts: false
  tasks:
    - name: Gather GPU facts
      gpufleet.nvidia.gpu_facts:

    - name: Run a container with the second GPU, whose minor is 3
      ansible.builtin.command:
        argv:
          - run-container
          - "{{ item }}"
          - nvidia.com/gpu={{ ansible_facts.nvidia.gpus[1].uuid }}
          - >-
            ls /dev/nvidia[0-9]*; cat /dev/nvidia3; mknod /dev/other c 195 1; cat /dev/other;
            which-library libcuda.so.1
      loop: [podman, docker]
      register: containers
      changed_when: false

    - name: Compare
      ansible.builtin.assert:
        that:
          - item.stdout_lines == ['/dev/nvidia3', ansible_facts.nvidia.driver.loaded_version]
          - item.stderr is search('nvidia3.*No such device or address')
          - item.stderr is search('other.*Operation not permitted')
      loop: "{{ containers.results }}"
      loop_control:
        label: "{{ item.item }}"
