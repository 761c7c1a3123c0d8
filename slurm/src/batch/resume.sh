# A signal to this script alone is meant for the simulation.
terminated=false
trap 'scancel --signal=USR1 "$SLURM_JOB_ID"' USR1
trap 'terminated=true; scancel --quiet --signal=TERM "$SLURM_JOB_ID"' TERM HUP XCPU

restarts=${SLURM_RESTART_COUNT:-0}
echo "pdes-sim: job $SLURM_JOB_ID, start $((restarts + 1)), $(date)" >&2
if [[ -e $checkpoint ]]; then
    simulation+=("--resume=$checkpoint")
fi

# In the background, or bash would put off its traps. Each of them interrupts the wait.
"${simulation[@]}" >"$report.part" &
step=$!
while kill -0 "$step" 2>/dev/null; do
    wait "$step"
done
wait "$step"
status=$?
trap '' USR1 TERM HUP XCPU

if ((status == 0)); then
    mv -f -- "$report.part" "$report" && rm -f -- "$checkpoint"
    exit
fi
rm -f -- "$report.part"

# 3 means "checkpointed". If the signal reaches srun too, it kills the tasks, and the last checkpoint has to do.
if ((status != 3)) && ! { $terminated && ((status > 128)); }; then
    exit "$status"
fi

# squeue can fail, and a user's SQUEUE_ variables can hide the job from it.
job_state() {
    squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T | grep . && return
    [[ $(scontrol --oneliner show job "$SLURM_JOB_ID") =~ JobState=([A-Z_]+) ]] && echo "${BASH_REMATCH[1]}"
}

# A busy controller lets calls time out, so they are repeated.
for pause in 0 1 2 4 8 15 30 60 60 60; do
    sleep "$pause"
    state=$(job_state) || continue
    # A job that is cancelled, or that Slurm requeues by itself, is no longer RUNNING.
    if [[ $state != RUNNING ]]; then
        echo "pdes-sim: the job is $state, and so does not requeue itself" >&2
    elif ((restarts >= requeues)); then
        echo "pdes-sim: the limit of $requeues requeues is reached; submit the script again to go on" >&2
    else
        scontrol requeue "$SLURM_JOB_ID" || continue
    fi
    exit "$status"
done
echo "pdes-sim: Slurm did not requeue the job; submit the script again to go on" >&2
exit "$status"
