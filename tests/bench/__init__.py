"""`make bench`: what the playbooks cost, as a ratio to `ansible.builtin.ping`."""
