"""Pictures, pages and live views."""
