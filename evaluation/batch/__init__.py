"""Many tasks that run users' agents: in supervised processes, here or on a cluster, resumably."""
