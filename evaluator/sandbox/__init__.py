"""Running a detector in a child process that can reach nothing but the texts it is sent."""
