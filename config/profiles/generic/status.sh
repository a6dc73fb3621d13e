#!/usr/bin/env bash
# Print running, success or failed for a PBS job: status.sh JOB_ID
# With -x, qstat also knows finished jobs. That needs the server's job_history_enable.

if ! answer=$(qstat -x -f "$1" 2>&1); then
    case $answer in
        *"Unknown Job Id"*) echo failed ;;
        *history*) echo "$answer" >&2; exit 1 ;;
        *) echo running ;; # The server is busy, and will be asked again.
    esac
elif ! grep -Eq 'job_state = [FC]' <<<"$answer"; then
    echo running
elif grep -Eiq 'exit_status = 0$' <<<"$answer"; then
    echo success
else
    echo failed
fi
