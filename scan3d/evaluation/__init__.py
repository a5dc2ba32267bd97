"""Measuring a matcher, and fitting it to a lab's own scans."""
