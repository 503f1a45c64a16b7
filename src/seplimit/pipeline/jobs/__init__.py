"""The measuring rules, one module each, so that an edit to one reruns no other."""
