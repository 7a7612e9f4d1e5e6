"""What waits on disk between the passes of a job."""
