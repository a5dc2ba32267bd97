"""From photos or a video to a textured mesh, and to a frontal picture."""
