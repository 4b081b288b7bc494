---
- name: Each agent runs a GPU task with the host's libcuda
  hosts: lab
  become: true
  gather_facts: false
  tasks:
    - name: Ask the agent
      ansible.builtin.uri:
        url: http://{{ ansible_host }}:5051/state
        return_content: true
      register: answer
      until: answer.status == 200
      retries: 30
      delay: 1

    - name: Run a task
      vars:
        state: "{{ answer.content | from_json }}"
      ansible.builtin.command:
        argv: [run-task, "{{ state.flags.master }}", "which-library libcuda.so.1 {{ lab_driver.newer }}", --image=cuda]
      register: task
      changed_when: false

    - name: Check the agent and the task
      vars:
        state: "{{ answer.content | from_json }}"
      ansible.builtin.assert:
        that:
          - state.resources.gpus == 3
          - state.flags.nvidia_gpu_devices | regex_findall('[0-9]') == ['0', '2', '3']
          - "'gpu_model:Tesla-T4' in state.flags.attributes"
          - (task.stdout | from_json).state == 'TASK_FINISHED'
