"""What devices offer, and the check of a module against one."""
