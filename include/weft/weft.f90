! The writer for Fortran 2018, over the C interface in trace.h. Compile this file with the program.
! See docs/writing-c.md.
module weft
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit
    implicit none
    private

    public :: weft_open, weft_close, weft_flush, weft_open_stream, weft_thread_stream, weft_lasting_stream
    public :: weft_declare, weft_enabled, weft_record, weft_enter, weft_exit, weft_count

    ! The numbers and the bind(c) types in this file mirror types.h and trace.h.
    integer, parameter, public :: weft_level_emergency = 0, weft_level_alert = 1, weft_level_critical = 2, &
                                  weft_level_error = 3, weft_level_warning = 4, weft_level_notice = 5, &
                                  weft_level_info = 6, weft_level_debug = 14
    integer(c_int), parameter, public :: weft_ctf_1_8 = 0, weft_ctf_2 = 1
    integer(c_int), parameter, public :: weft_clock_monotonic = 0, weft_clock_cycle_counter = 1, weft_clock_caller = 2
    integer(c_int), parameter, public :: weft_buffering_automatic = 0, weft_buffering_mapped = 1, &
                                         weft_buffering_buffered = 2
    integer(c_int), parameter, public :: weft_when_full_drop = 0, weft_when_full_overwrite = 1

    integer(c_int), parameter :: kind_signed = 1, kind_hex = 2, kind_float = 3, kind_bool = 4, kind_string = 5, &
                                 kind_sequence = 9
    integer(c_int), parameter :: value_signed = 0, value_real = 2, value_bytes = 3, &
                                 value_int64s = 5, value_doubles = 6, value_unsuitable = 7

    integer(c_int), parameter :: invalid_argument = 22  ! EINVAL

    type, bind(c), public :: weft_options
        integer(c_int) :: version = weft_ctf_1_8
        integer(c_int) :: clock = weft_clock_monotonic
        logical(c_bool) :: record_thread_id = .false._c_bool
        logical(c_bool) :: record_order = .false._c_bool
        type(c_ptr) :: run = c_null_ptr
        type(c_ptr) :: packet_context = c_null_ptr
        integer(c_size_t) :: packet_context_count = 0
        type(c_ptr) :: environment = c_null_ptr
        integer(c_size_t) :: environment_count = 0
        type(c_funptr) :: now = c_null_funptr
        logical(c_bool) :: has_rank = .false._c_bool
        integer(c_int32_t) :: rank = 0
        integer(c_int) :: buffering = weft_buffering_automatic
        integer(c_int32_t) :: flush_interval_ms = 0
        integer(c_int64_t) :: max_stream_bytes = 0
        integer(c_int) :: when_full = weft_when_full_drop
    end type

    ! Handles. One that was never set, or whose making failed, records nothing.
    type, public :: weft_trace
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: weft_stream
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: weft_event
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: weft_type
        integer(c_int) :: kind
        integer(c_int32_t) :: bits
    end type
    type(weft_type), parameter, public :: &
        weft_int8 = weft_type(kind_signed, 8), weft_int16 = weft_type(kind_signed, 16), &
        weft_int32 = weft_type(kind_signed, 32), weft_int64 = weft_type(kind_signed, 64), &
        weft_hex32 = weft_type(kind_hex, 32), weft_hex64 = weft_type(kind_hex, 64), &
        weft_real32 = weft_type(kind_float, 32), weft_real64 = weft_type(kind_float, 64), &
        weft_logical = weft_type(kind_bool, 8), weft_string = weft_type(kind_string, 0)

    type, public :: weft_field
        character(len=256) :: name  ! not allocatable, which gfortran leaks in an array constructor
        type(weft_type) :: type
        logical :: is_array = .false.  ! of any length
    end type

    type, bind(c) :: c_error
        integer(c_int) :: code
        character(kind=c_char) :: message(1020)
    end type
    type, bind(c) :: c_type
        integer(c_int) :: kind
        integer(c_int32_t) :: length
        type(c_ptr) :: element = c_null_ptr, members = c_null_ptr, labels = c_null_ptr
        integer(c_size_t) :: label_count = 0
    end type
    type, bind(c) :: c_field
        type(c_ptr) :: name
        type(c_type) :: type
    end type
    type, bind(c) :: c_event
        type(c_ptr) :: name, fields
        integer(c_int32_t) :: field_count
        integer(c_int8_t) :: level, disabled = 0
        integer(c_int16_t) :: index = 0
    end type
    type, bind(c) :: c_value
        integer(c_int) :: kind
        integer(c_size_t) :: count
        integer(c_int64_t) :: bits  ! a union
    end type

    ! Copies that a c_value or a c_field points to.
    type :: storage
        integer(c_int64_t), allocatable :: integers(:)
        real(c_double), allocatable :: reals(:)
        character(len=:), allocatable :: text
    end type

    type(weft_event), save :: region_enter, region_exit, counter

    interface
        type(c_ptr) function c_open(folder, options, error) bind(c, name="weft_open")
            import
            character(kind=c_char), intent(in) :: folder(*)
            type(weft_options), intent(in), optional :: options
            type(c_error), intent(out) :: error
        end function
        subroutine c_close(trace) bind(c, name="weft_close")
            import
            type(c_ptr), value :: trace
        end subroutine
        subroutine c_flush(trace) bind(c, name="weft_flush")
            import
            type(c_ptr), value :: trace
        end subroutine
        type(c_ptr) function c_open_stream(trace, id, error) bind(c, name="weft_open_stream")
            import
            type(c_ptr), value :: trace
            integer(c_int64_t), value :: id
            type(c_error), intent(out) :: error
        end function
        type(c_ptr) function c_thread_stream(trace) bind(c, name="weft_find_thread_stream")
            import
            type(c_ptr), value :: trace
        end function
        type(c_ptr) function c_lasting_stream(trace) bind(c, name="weft_lasting_stream")
            import
            type(c_ptr), value :: trace
        end function
        type(c_ptr) function c_declare(description, error) bind(c, name="weft_declare")
            import
            type(c_event), intent(in) :: description
            type(c_error), intent(out) :: error
        end function
        logical(c_bool) function c_record(stream, event, values, count, time) bind(c, name="weft_record_values")
            import
            type(c_ptr), value :: stream, event
            type(c_value), intent(in) :: values(*)
            integer(c_size_t), value :: count
            integer(c_int64_t), intent(in), optional :: time
        end function
    end interface

contains

    ! Here and below, an error sets `stat` to an errno value and fills `errmsg`. Without `stat`, it is printed.
    type(weft_trace) function weft_open(folder, options, stat, errmsg) result(trace)
        character(len=*), intent(in) :: folder
        type(weft_options), intent(in), optional :: options
        integer, intent(out), optional :: stat
        character(len=*), intent(inout), optional :: errmsg
        type(c_error) :: error

        region_enter = weft_declare("region_enter", [weft_field("name", weft_string)])
        region_exit = weft_declare("region_exit", [weft_field("name", weft_string)])
        trace%handle = c_open(trim(folder)//c_null_char, options, error)
        call report(error, stat, errmsg)
    end function

    subroutine weft_close(trace)
        type(weft_trace), intent(in) :: trace
        call c_close(trace%handle)
    end subroutine

    subroutine weft_flush(trace)
        type(weft_trace), intent(in) :: trace
        call c_flush(trace%handle)
    end subroutine

    type(weft_stream) function weft_open_stream(trace, id, stat, errmsg) result(stream)
        type(weft_trace), intent(in) :: trace
        integer, intent(in) :: id
        integer, intent(out), optional :: stat
        character(len=*), intent(inout), optional :: errmsg
        type(c_error) :: error

        stream%handle = c_open_stream(trace%handle, int(id, c_int64_t), error)
        call report(error, stat, errmsg)
    end function

    type(weft_stream) function weft_thread_stream(trace) result(stream)
        type(weft_trace), intent(in) :: trace
        stream%handle = c_thread_stream(trace%handle)
    end function

    type(weft_stream) function weft_lasting_stream(trace) result(stream)
        type(weft_trace), intent(in) :: trace
        stream%handle = c_lasting_stream(trace%handle)
    end function

    type(weft_event) function weft_declare(name, fields, level, stat, errmsg) result(event)
        character(len=*), intent(in) :: name
        type(weft_field), intent(in), optional :: fields(:)
        integer, intent(in), optional :: level
        integer, intent(out), optional :: stat
        character(len=*), intent(inout), optional :: errmsg
        type(storage), allocatable, target :: names(:)
        type(c_type), allocatable, target :: scalars(:)
        type(c_field), allocatable, target :: described(:)
        type(c_event) :: description
        type(c_error) :: error
        integer :: count, i

        count = 0
        if (present(fields)) count = size(fields)
        do i = 1, count
            if (len_trim(fields(i)%name) == len(fields(i)%name)) then
                call fail(invalid_argument, "a field's name has more than 255 characters", stat, errmsg)
            else if (fields(i)%is_array .and. fields(i)%type%kind == kind_string) then
                call fail(invalid_argument, "a field cannot be an array of strings", stat, errmsg)
            else
                cycle
            end if
            return
        end do
        allocate (names(0:count), scalars(count), described(0:count))
        names(0)%text = trim(name)//c_null_char
        do i = 1, count
            names(i)%text = trim(fields(i)%name)//c_null_char
            scalars(i) = c_type(fields(i)%type%kind, fields(i)%type%bits)
            described(i - 1) = c_field(c_loc(names(i)%text), scalars(i))
            if (fields(i)%is_array) described(i - 1)%type = c_type(kind_sequence, 0, c_loc(scalars(i)))
        end do
        description = c_event(c_loc(names(0)%text), c_loc(described), count, int(weft_level_info, c_int8_t))
        if (present(level)) description%level = int(level, c_int8_t)
        event%handle = c_declare(description, error)
        call report(error, stat, errmsg)
    end function

    logical function weft_enabled(event)
        type(weft_event), intent(in) :: event
        type(c_event), pointer :: description

        weft_enabled = c_associated(event%handle)
        if (.not. weft_enabled) return
        call c_f_pointer(event%handle, description)
        weft_enabled = description%disabled == 0
    end function

    ! Takes one value for each field: an integer, real, logical or string, or an array of rank 1 of any but strings.
    ! `time` is in nanoseconds from the Unix epoch.
    recursive subroutine weft_record(stream, event, a, b, c, d, e, f, g, h, time, written)
        type(weft_stream), intent(in) :: stream
        type(weft_event), intent(in) :: event
        class(*), intent(in), optional, target :: a(..), b(..), c(..), d(..), e(..), f(..), g(..), h(..)
        integer(c_int64_t), intent(in), optional :: time
        logical, intent(out), optional :: written
        type(c_value) :: values(8)
        type(storage), allocatable, target :: copies(:)  ! only for arrays
        integer(c_size_t) :: count
        logical :: done

        done = weft_enabled(event)
        if (done) then
            count = 0
            if (present(a)) call add_value(a, values, count, copies)
            if (present(b)) call add_value(b, values, count, copies)
            if (present(c)) call add_value(c, values, count, copies)
            if (present(d)) call add_value(d, values, count, copies)
            if (present(e)) call add_value(e, values, count, copies)
            if (present(f)) call add_value(f, values, count, copies)
            if (present(g)) call add_value(g, values, count, copies)
            if (present(h)) call add_value(h, values, count, copies)
            done = c_record(stream%handle, event%handle, values, count, time)
        end if
        if (present(written)) written = done
    end subroutine

    recursive subroutine add_value(argument, values, count, copies)
        class(*), intent(in), target :: argument(..)
        type(c_value), intent(inout) :: values(8)
        integer(c_size_t), intent(inout) :: count
        type(storage), allocatable, intent(inout), target :: copies(:)

        count = count + 1
        select rank (argument)
        rank (0)
            call take_scalar(argument, values(count))
        rank (1)
            if (.not. allocated(copies)) allocate (copies(size(values)))
            values(count) = array_value(argument, copies(count))
        rank default
            values(count) = c_value(value_unsuitable, 0, 0)
        end select
    end subroutine

    recursive subroutine weft_enter(stream, name)
        type(weft_stream), intent(in) :: stream
        character(len=*), intent(in), target :: name
        logical :: ignored
        ignored = c_record(stream%handle, region_enter%handle, [text_value(name)], 1_c_size_t)
    end subroutine

    recursive subroutine weft_exit(stream, name)
        type(weft_stream), intent(in) :: stream
        character(len=*), intent(in), target :: name
        logical :: ignored
        ignored = c_record(stream%handle, region_exit%handle, [text_value(name)], 1_c_size_t)
    end subroutine

    ! The value is an integer or a real. Only a program that has counters declares their event; threads that race to
    ! do so get the same class.
    recursive subroutine weft_count(stream, name, value)
        type(weft_stream), intent(in) :: stream
        character(len=*), intent(in), target :: name
        class(*), intent(in), target :: value
        type(c_value) :: number
        logical :: ignored
        if (.not. c_associated(counter%handle)) &
            counter = weft_declare("counter", [weft_field("name", weft_string), weft_field("value", weft_real64)])
        call take_scalar(value, number)
        ignored = c_record(stream%handle, counter%handle, [text_value(name), number], 2_c_size_t)
    end subroutine

    recursive subroutine take_scalar(argument, value)
        class(*), intent(in), target :: argument
        type(c_value), intent(inout) :: value

        value%kind = value_signed
        select type (argument)
        type is (integer(c_int8_t))
            value%bits = argument
        type is (integer(c_int16_t))
            value%bits = argument
        type is (integer(c_int32_t))
            value%bits = argument
        type is (integer(c_int64_t))
            value%bits = argument
        type is (logical)
            value%bits = merge(1, 0, argument)
        type is (real(c_float))
            value%kind = value_real
            value%bits = transfer(real(argument, c_double), value%bits)
        type is (real(c_double))
            value%kind = value_real
            value%bits = transfer(argument, value%bits)
        type is (character(len=*))
            value%kind = value_bytes
            value%count = len_trim(argument, kind=c_size_t)
            value%bits = transfer(c_loc(argument), value%bits)
        class default
            value%kind = value_unsuitable
        end select
    end subroutine

    ! The copy makes a section contiguous, and every kind one of two.
    recursive type(c_value) function array_value(argument, copy) result(value)
        class(*), intent(in) :: argument(:)
        type(storage), intent(inout), target :: copy

        select type (argument)
        type is (logical)
            copy%integers = merge(1, 0, argument)
        type is (integer(c_int8_t))
            copy%integers = argument
        type is (integer(c_int16_t))
            copy%integers = argument
        type is (integer(c_int32_t))
            copy%integers = argument
        type is (integer(c_int64_t))
            copy%integers = argument
        type is (real(c_float))
            copy%reals = argument
        type is (real(c_double))
            copy%reals = argument
        end select
        value = c_value(value_unsuitable, size(argument, kind=c_size_t), 0)
        if (allocated(copy%integers)) value%kind = value_int64s
        if (allocated(copy%reals)) value%kind = value_doubles
        if (value%count == 0) return
        if (allocated(copy%integers)) value%bits = transfer(c_loc(copy%integers), value%bits)
        if (allocated(copy%reals)) value%bits = transfer(c_loc(copy%reals), value%bits)
    end function

    ! Trailing blanks are padding.
    recursive type(c_value) function text_value(text) result(value)
        character(len=*), intent(in), target :: text

        value = c_value(value_bytes, len_trim(text, kind=c_size_t), 0)
        if (value%count > 0) value%bits = transfer(c_loc(text), value%bits)
    end function

    subroutine report(error, stat, errmsg)
        type(c_error), intent(in) :: error
        integer, intent(out), optional :: stat
        character(len=*), intent(inout), optional :: errmsg
        character(len=size(error%message)) :: message

        if (present(stat)) stat = 0
        if (error%code == 0) return
        message = transfer(error%message, message)
        call fail(error%code, message(:index(message, c_null_char) - 1), stat, errmsg)
    end subroutine

    subroutine fail(code, message, stat, errmsg)
        integer, intent(in) :: code
        character(len=*), intent(in) :: message
        integer, intent(out), optional :: stat
        character(len=*), intent(inout), optional :: errmsg

        if (present(stat)) stat = code
        if (present(errmsg)) errmsg = message
        if (.not. present(stat)) write (error_unit, "(a)") "weft: "//message
    end subroutine
end module
