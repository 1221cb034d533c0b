"""What the runtimes of all APIs share: a program's library, its processes and threads, and their races."""
