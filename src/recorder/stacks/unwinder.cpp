#include "unwinder.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace weft::recorder {
namespace {

// _dl_find_object() takes no lock. It has come with glibc 2.35.
#if defined(DLFO_EH_SEGMENT_TYPE) && (defined(__x86_64__) || defined(__aarch64__))
constexpr bool can_unwind = true;

const void* find_object(StackFrame& frame) {
    dl_find_object found;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it comes from a register
    if (_dl_find_object(reinterpret_cast<void*>(frame.address), &found) != 0) return nullptr;
    frame.object = found.dlfo_link_map;
    frame.object_begin = reinterpret_cast<Address>(found.dlfo_map_start);
    frame.object_end = reinterpret_cast<Address>(found.dlfo_map_end);
    return found.dlfo_eh_frame;
}
#else
constexpr bool can_unwind = false;

const void* find_object(StackFrame& /*frame*/) { return nullptr; }
#endif

Address without_signature(Address address) {
#if defined(__aarch64__)
    // XPACLRI, which does nothing on a processor that signs no addresses.
    __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
#endif
    return address;
}

// Those of DWARF 5, section 7.7.1, that compilers use for realigned stacks, linkers for the PLT, and glibc for signals.
enum Operation : std::uint8_t {
    dereference = 0x06,
    bitwise_and = 0x1A,
    plus = 0x22,
    plus_constant = 0x23,
    shift_left = 0x24,
    at_least = 0x2A,
    literal_0 = 0x30,
    register_0_plus = 0x70,
};

}  // namespace

// The kernel copies the mask in before it looks at the first argument, so this changes nothing.
[[gnu::no_sanitize_address]] std::optional<Address> Memory::read(Address address) {
    constexpr Address smallest_page = 4096;
    if (address < smallest_page || address % sizeof(Address) != 0) return std::nullopt;
    if (address / smallest_page != readable_page_) {
        const int saved_errno = errno;
        const bool is_readable = syscall(SYS_rt_sigprocmask, -1, address, nullptr, 8) != 0 && errno == EINVAL;
        errno = saved_errno;
        if (!is_readable) return std::nullopt;
        readable_page_ = address / smallest_page;
    }
    return *reinterpret_cast<const Address*>(address);  // NOLINT(performance-no-int-to-ptr)
}

StackFrame frame_at(Address address) {
    StackFrame frame{address, address};
    find_object(frame);
    return frame;
}

bool Unwinder::is_possible() { return can_unwind; }

Unwinder::Unwinder([[maybe_unused]] const ucontext_t& context) {
#if defined(__x86_64__)
    constexpr std::array<int, register_count> numbers{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                      REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (std::size_t i = 0; i < register_count; ++i)
        registers_[i] = {Register::State::value, static_cast<Address>(context.uc_mcontext.gregs[numbers[i]])};
    address_ = registers_[return_register].bits;
#elif defined(__aarch64__)
    for (std::size_t i = 0; i < stack_register; ++i)
        registers_[i] = {Register::State::value, context.uc_mcontext.regs[i]};
    registers_[stack_register] = {Register::State::value, context.uc_mcontext.sp};
    address_ = context.uc_mcontext.pc;
#endif
}

Unwinder::Unwinder(const Entry& entry, std::span<StackWord> words) : words_{words} {
    registers_[stack_register] = {Register::State::value, entry.caller_stack};
    registers_[frame_register] = {Register::State::saved_at, entry.frame_record};
    registers_[return_register] = {Register::State::saved_at, entry.frame_record + sizeof(Address)};
    if (can_unwind) take_return_address(false);
}

std::optional<Address> Unwinder::read(Address address) {
    const std::optional<Address> value = memory_.read(address);
    if (value && word_count_++ < words_.size()) words_[word_count_ - 1] = {address, *value};
    return value;
}

std::optional<Address> Unwinder::value_of(std::size_t number) {
    if (number >= register_count) return std::nullopt;
    Register& known = registers_[number];
    if (known.state == Register::State::saved_at) {
        const std::optional<Address> value = read(known.bits);
        known = {value ? Register::State::value : Register::State::unknown, value.value_or(0)};
    }
    return known.state == Register::State::value ? std::optional{known.bits} : std::nullopt;
}

std::optional<Address> Unwinder::evaluate(Bytes expression, Address cfa) {
    std::array<Address, 8> stack{cfa};
    std::size_t top = 0;
    while (!expression.is_empty()) {
        const auto code = expression.fixed<std::uint8_t>();
        std::optional<Address> value;
        if (code >= literal_0 && code < literal_0 + 32) {
            value = code - literal_0;
            ++top;
        } else if (code >= register_0_plus && code < register_0_plus + 32) {
            if ((value = value_of(code - register_0_plus))) *value += expression.signed_leb();
            ++top;
        } else if (code == dereference) {
            value = read(stack[top]);
        } else if (code == plus_constant) {
            value = stack[top] + expression.unsigned_leb();
        } else if (top > 0) {
            const Address right = stack[top--], left = stack[top];
            if (code == bitwise_and) value = left & right;
            if (code == plus) value = left + right;
            if (code == shift_left) value = left << right % 64;
            if (code == at_least) value = left >= right ? 1 : 0;
        }
        if (!value || top == stack.size()) return std::nullopt;
        stack[top] = *value;
    }
    return stack[top];
}

// A call may be the last instruction of its function, so the address after it need not be in that.
bool Unwinder::take_return_address(bool is_interrupted) {
    const std::optional<Address> address = value_of(return_register);
    is_complete_ = address == 0;
    if (address && !is_complete_) address_ = without_signature(*address) - (is_interrupted ? 0 : 1);
    return address_.has_value();
}

bool Unwinder::step(const FrameRules& rules) {
    const FrameRules::Row& row = rules.row;
    is_complete_ = row.registers[return_register].kind == Rule::Kind::undefined;
    if (is_complete_) return false;
    std::optional<Address> cfa;
    if (row.cfa.kind == Rule::Kind::at_expression) cfa = evaluate(rules.expression(row.cfa), 0);
    if (row.cfa.kind == Rule::Kind::in_register && (cfa = value_of(row.cfa.source))) *cfa += row.cfa.offset;
    // Only a signal's handler may be on another stack.
    if (!cfa || (*cfa < stack_pointer() && !rules.is_signal_frame)) return false;

    std::array<Register, register_count> of_caller = registers_;
    for (std::size_t number = 0; number < register_count; ++number) {
        const Rule& rule = row.registers[number];
        if (rule.kind == Rule::Kind::undefined) of_caller[number] = {};
        if (rule.kind == Rule::Kind::at_offset) of_caller[number] = {Register::State::saved_at, *cfa + rule.offset};
        if (rule.kind == Rule::Kind::in_register) of_caller[number] = registers_[rule.source];
        if (rule.kind != Rule::Kind::at_expression) continue;
        const std::optional<Address> place = evaluate(rules.expression(rule), *cfa);
        of_caller[number] = {place ? Register::State::saved_at : Register::State::unknown, place.value_or(0)};
    }
    registers_ = of_caller;
    registers_[stack_register] = {Register::State::value, *cfa};
    return take_return_address(rules.is_signal_frame);
}

std::optional<StackFrame> Unwinder::next() {
    if (!address_) return std::nullopt;
    StackFrame frame{*address_, *address_};
    address_.reset();
    const void* index = find_object(frame);
    if (index == nullptr) return frame;
    KnownRules own{};
    KnownRules& known = known_rules_.empty() ? own : known_rules_[frame.address % known_rules_.size()];
    if (known.address != frame.address) {
        const std::optional<FrameRules> rules = find_frame_rules(index, frame.address);
        if (!rules) return frame;
        known = {frame.address, *rules};
    }
    frame.function = known.rules.function;
    step(known.rules);
    return frame;
}

}  // namespace weft::recorder
