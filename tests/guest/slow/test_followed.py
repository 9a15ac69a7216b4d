# SPDX-License-Identifier: MIT
"""A real profile of modules that have gone by the time that it is named."""


def test_stacks_names_modules_that_took_turns_during_a_recording(ksymres, perf):
    # Each module serves the reads of its device.
    work = """
        for turn in 'brd rd_nr=1 rd_size=1000000:ram0' 'null_blk queue_mode=2:nullb0'; do
            modprobe ${turn%:*} && sleep 1 &&
            dd if=/dev/${turn#*:} of=/dev/null bs=4k count=3000 iflag=direct 2>/dev/null &&
            rmmod ${turn%% *} || exit 1
        done"""
    ksymres("snapshot", "--follow", "-o", "run.ksym", "--", "perf", "record", "-k", "monotonic",
            *"-o perf.data -e cpu-clock:k -F 500 -g -B --no-bpf-event sh -c".split(), work)
    folded = ksymres("stacks", "--snapshot", "run.ksym", "--to", "folded", "perf.data").stdout
    assert ";brd_submit_bio_[k]" in folded and ";null_queue_rq_[k]" in folded
    assert not any("brd_" in line and "null_queue_rq" in line for line in folded.splitlines())
