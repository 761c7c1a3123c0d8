# A job that is submitted from inside another inherits that one's variables, and Slurm replaces only some of them.
unset "${!SLURM_STEP@}" "${!SLURM_CPU_BIND@}" PMI_{RANK,ID,SIZE,FD,PORT,JOBID} PMIX_{RANK,NAMESPACE}
description=$(scontrol --oneliner show job "$SLURM_JOB_ID")
[[ $description =~ MinMemoryCPU=[1-9] ]] || unset SLURM_MEM_PER_CPU
[[ $description =~ MinMemoryNode=[1-9] ]] || unset SLURM_MEM_PER_NODE
[[ $description =~ Restarts=0 ]] && unset SLURM_RESTART_COUNT
