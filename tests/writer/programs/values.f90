! Usage: values FOLDER. Records each kind of Fortran value, and prints what the calls that must fail report.
program values
    use, intrinsic :: iso_fortran_env, only: int8, int64, real64
    use weft
    implicit none

    type(weft_trace) :: trace
    type(weft_stream) :: stream
    type(weft_event) :: all, none, small
    character(len=4096) :: folder, message
    character(len=20) :: padded = "padded"
    integer :: numbers(6) = [1, 2, 3, 4, 5, 6], stat
    integer(int8) :: bytes(1) = [-7_int8]
    logical :: flags(2) = [.true., .false.], written

    call get_command_argument(1, folder)
    trace = weft_open(folder, weft_options(version=weft_ctf_2, clock=weft_clock_caller, has_rank=.true., rank=9, &
                                           max_stream_bytes=1000000, when_full=weft_when_full_overwrite))
    stream = weft_open_stream(trace, 3)
    all = weft_declare("all", [weft_field("text", weft_string), weft_field("flag", weft_logical), &
                               weft_field("list", weft_int16, is_array=.true.), weft_field("bits", weft_hex32), &
                               weft_field("x", weft_real32)])
    none = weft_declare("none", level=weft_level_debug)

    call weft_record(stream, all, padded, .true., numbers(1:6:4), -1, 1.5, time=5_int64)
    call weft_record(stream, all, "a"//padded(1:1), .false., numbers(1:0), 255_int64, 0.25_real64)
    call weft_record(weft_thread_stream(trace), none, time=7_int64)
    small = weft_declare("small", [weft_field("a", weft_logical, is_array=.true.), &
                                   weft_field("b", weft_int8, is_array=.true.)])
    call weft_record(stream, small, flags, bytes, time=8_int64)

    call weft_record(stream, all, (1.0, 2.0), .true., numbers, 1, 1.0, written=written)
    print "(l1)", written
    stream = weft_open_stream(trace, -1, stat, message)
    print "(i0, 1x, a)", stat, trim(message(index(message, "ids"):))
    none = weft_declare("long", [weft_field(repeat("x", 256), weft_int8)], stat=stat, errmsg=message)
    print "(i0, 1x, a)", stat, trim(message)
    none = weft_declare("texts", [weft_field("x", weft_string, is_array=.true.)], stat=stat, errmsg=message)
    print "(i0, 1x, a)", stat, trim(message)
    call weft_close(trace)
end program
