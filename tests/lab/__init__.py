"""Test hosts with real systemd, SSH and package managers, in namespaces on one machine."""
