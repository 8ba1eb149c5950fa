! The functions of harness.h.
module weft_benchmark
    use, intrinsic :: iso_c_binding
    use weft
    implicit none

    type(weft_trace) :: trace
    type(weft_stream) :: stream
    type(weft_event) :: send

contains

    function text_of(characters) result(text)
        character(kind=c_char), intent(in) :: characters(*)
        character(len=:), allocatable :: text

        text = ""
        do while (characters(len(text) + 1) /= c_null_char)
            text = text//characters(len(text) + 1)
        end do
    end function

    subroutine bench_open(folder, variant) bind(c)
        character(kind=c_char), intent(in) :: folder(*), variant(*)
        type(weft_options) :: options

        if (text_of(variant) == "cycles") options%clock = weft_clock_cycle_counter
        send = weft_declare("send", [weft_field("peer", weft_int32), weft_field("bytes", weft_int64), &
                                     weft_field("note", weft_string)])
        trace = weft_open(text_of(folder), options)
        stream = weft_open_stream(trace, 0)
    end subroutine

    subroutine bench_record(first, count, note) bind(c)
        integer(c_int64_t), value :: first, count
        character(kind=c_char), intent(in) :: note(*)
        character(len=:), allocatable, save :: text
        integer(c_int64_t) :: i

        if (.not. allocated(text)) text = text_of(note)
        do i = first, first + count - 1
            call weft_record(stream, send, int(i, c_int32_t), i, text)
        end do
    end subroutine

    subroutine bench_close() bind(c)
        call weft_close(trace)
    end subroutine
end module
