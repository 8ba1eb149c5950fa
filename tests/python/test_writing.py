import enum
import threading

import numpy
import pytest

import weft
from support import BIN, run, script


class Big(enum.IntEnum):
    low = -2**40
    high = 2**40


VALUES = [("int8", -128), ("uint64", 2**64 - 1), ("hex16", 0xBEEF), (int, -2**63), (float, 0.1), ("float32", 0.5),
          (bool, True), (str, 'é"\n'), ("utf8", "é"), (bytes, b"\0\xff"), (Big, Big.low), ([str], ["a", ""]),
          (["int16", 2], [1, -2]), ({"a": int, "b": {"c": str}}, {"b": {"c": "x"}, "a": 1})]


def test_every_type_comes_back(tmp_path):
    every = weft.EventType("every", {f"f{i}": declared for i, (declared, _) in enumerate(VALUES)})
    assert weft.Writer(tmp_path, version="ctf2").stream(3).record(every, *(value for _, value in VALUES))
    [event] = weft.open(tmp_path)
    assert [event[f"f{i}"] for i in range(len(VALUES))] == [value for _, value in VALUES] and event.stream == 3
    run(BIN / "weft", "check", "--strict", tmp_path)


def test_values_by_name_and_from_numpy(tmp_path):
    sample = weft.EventType("sample", {"event": "int32", "data": ["float32"]})
    writer = weft.Writer(tmp_path)
    writer.record(sample, data=numpy.arange(2.0), event=numpy.int64(1))
    writer.record(sample, 2, data=iter([]))
    assert [(event["event"], event["data"]) for event in weft.open(tmp_path)] == [(1, [0, 1]), (2, [])]


@pytest.mark.parametrize("values, named, error, message", [
    ((1,), {}, TypeError, "takes 2 values, not 1"),
    ((1,), {"peer": 1}, TypeError, "takes peer, note, each once"),
    ((1.5, ""), {}, TypeError, "the field 'peer' of 'send'"),
    ((2**31, ""), {}, OverflowError, "'peer' of 'send': 2147483648 does not fit in int32"),
    ((1, None), {}, TypeError, "'note' of 'send': a str is needed"),
])
def test_an_unsuitable_value_raises_and_records_nothing(tmp_path, values, named, error, message):
    with pytest.raises(error, match=message):
        weft.Writer(tmp_path).record(weft.EventType("send", {"peer": "int32", "note": str}), *values, **named)
    assert list(weft.open(tmp_path)) == []


def test_a_value_that_changes_while_it_is_converted(tmp_path):
    class Meddler:
        def __index__(self):
            texts.clear()
            return 1

    texts = ["a" * 1000 + str(n) for n in range(3)]
    weft.Writer(tmp_path).record(weft.EventType("meddle", {"texts": [str], "n": int}), texts, Meddler())
    assert [text[-1] for text in next(iter(weft.open(tmp_path)))["texts"]] == ["0", "1", "2"]


@pytest.mark.parametrize("declared, value, message", [([str], "abc", "not a str"),
                                                      ({"a": int}, {"b": 1}, "'a' is missing")])
def test_an_unsuitable_list_or_structure(tmp_path, declared, value, message):
    with pytest.raises(TypeError, match=message):
        weft.Writer(tmp_path).record(weft.EventType("held", {"value": declared}), value)


def test_a_region_refuses_to_time_only_the_creation_of_a_generator(tmp_path):
    with pytest.raises(TypeError, match="use `with` inside it"):
        weft.Writer(tmp_path).region("r")(lambda: (yield))


def test_the_buffered_events_of_pool_workers_are_kept(tmp_path):
    script("""if True:
        import multiprocessing, sys, weft
        writer, step = weft.Writer(sys.argv[1], buffering="buffered"), weft.EventType("step", dict(n=int))
        def work(n):
            writer.record(step, n)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(work, range(5))""", tmp_path)
    assert sorted(event["n"] for event in weft.open(tmp_path)) == list(range(5))


def test_a_flight_recorder_keeps_lasting_events(tmp_path):
    writer = weft.Writer(tmp_path, max_stream_bytes=16384, when_full="overwrite")
    step = weft.EventType("step", dict(n=int))
    writer.lasting_stream().record(step, -1)
    for n in range(5000):
        writer.record(step, n)
    numbers = [event["n"] for event in weft.open(tmp_path)]
    assert numbers[0] == -1 and numbers[1] > 4000


def test_wrong_declarations_and_options(tmp_path):
    with pytest.raises(TypeError, match="'int' is not a field's type"):
        weft.EventType("e", {"n": "int"})
    with pytest.raises(ValueError, match="null character"):
        weft.EventType("e\0")
    with pytest.raises(ValueError, match="clock is one of"):
        weft.Writer(tmp_path, clock="sundial")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        weft.Writer(tmp_path)


def test_regions_nest_end_on_errors_and_follow_threads(tmp_path):
    writer = weft.Writer(tmp_path)

    @writer.region("outer")
    def work():
        with pytest.raises(ZeroDivisionError), writer.region("inner"):
            1 / 0

    work()
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    spans = list(weft.open(tmp_path).spans())
    assert [(span.name, span.depth, span.complete) for span in spans] == [("inner", 1, True), ("outer", 0, True)] * 2
    assert spans[0].track != spans[2].track


@pytest.mark.parametrize("options, ending", [("", "os.kill(os.getpid(), 9)"), ("buffering='buffered'", ""),
                                             ("buffering='buffered'", "os.kill(os.getpid(), 9)")])
def test_nothing_has_to_be_closed(tmp_path, options, ending):
    script(f"""if True:
        import os, sys, weft
        stream = weft.Writer(sys.argv[1], {options}).stream(0)
        step = weft.EventType("step", dict(n=int))
        for n in range(1000):
            stream.record(step, n)
        {ending}""", tmp_path, statuses=(-9 if ending else 0,))
    assert [event["n"] for event in weft.open(tmp_path)] == list(range(1000))


def test_a_keyed_pair_ends_only_what_its_star_stands_for(tmp_path):
    stream = weft.Writer(tmp_path, clock="caller").stream(0)
    for ns, name in ((1, "read_start"), (11, "write_start"), (101, "read_stop"), (1001, "write_stop")):
        stream.record_at(ns, weft.EventType(name, {"id": int}), 1)
    spans = weft.open(tmp_path).spans("*_start,*_stop,key=id")
    assert [(span.name, span.duration_ns) for span in spans] == [("read", 100), ("write", 990)]


@pytest.mark.parametrize("name, value", [("rank", 2**31), ("flush_interval_ms", 2**31), ("max_stream_bytes", -1)])
def test_an_option_out_of_range_is_named(tmp_path, name, value):
    with pytest.raises(ValueError, match=f"{name} is out of range"):
        weft.Writer(tmp_path, **{name: value})


def test_hexadecimal_takes_bits_with_a_sign(tmp_path):
    writer, mask = weft.Writer(tmp_path), weft.EventType("mask", {"bits": "hex32"})
    assert writer.record(mask, -1)
    with pytest.raises(OverflowError, match="does not fit in hex32"):
        writer.record(mask, 2**32)
    assert [event["bits"] for event in weft.open(tmp_path)] == [2**32 - 1]


def test_a_writer_without_a_trace_has_no_folder(tmp_path):
    assert weft.Writer(tmp_path / "roomy").folder == (tmp_path / "roomy").resolve()
    script("""if True:
        import resource, sys, weft
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        assert weft.Writer(sys.argv[1]).folder is None""", tmp_path / "full")


@pytest.mark.parametrize("declared", ["int8", "uint16", "int32", "hex32", "uint64", "int64", "float32", "float64"])
def test_an_array_gives_the_same_as_its_list_however_it_is_stored(tmp_path, declared):
    numpy = pytest.importorskip("numpy")
    whole = [numpy.arange(100, dtype=kind) for kind in ("i1", "u2", "i4", "u4", "u8", "i8", ">i4", ">u8")]
    if "float" in declared:
        whole += [numpy.arange(100, dtype=kind) / 4 for kind in ("f4", "f8", ">f8")]
    arrays = [part for array in whole for part in (array, array[::-1], array[3::2], array[5:9], array[:0])]
    writer, held = weft.Writer(tmp_path), weft.EventType("held", {"values": [declared], "last": str})
    for array in arrays:
        assert writer.record(held, **{"".join(["la", "st"]): "end", "values": array})
    assert [(event["values"], event["last"]) for event in weft.open(tmp_path)] == [
        (array.tolist(), "end") for array in arrays]
    with pytest.raises(TypeError, match="3 values are needed, not 100"):
        writer.record(weft.EventType("three", {"values": [declared, 3]}), whole[5])
