"""Measuring and checking matchers and networks, and fitting to a lab's own scans."""
