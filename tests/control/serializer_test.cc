// Typed messages: their JSON, the errors for malformed ones, and handlers by type.
#include <gtest/gtest.h>

#include "net/control/methods.h"
#include "net/messages/membership.h"

namespace uma::control {
namespace {

struct Extras {
  unsigned first = 0;
  double second = 0;
  UMA_FIELDS(first, second)
};

struct Sample {
  static constexpr auto kMethod = "sample";
  using Result = std::vector<NodeId>;

  int8_t small = 0;
  messages::Role role{};
  std::vector<messages::AddressRange> ranges;
  std::optional<std::string> note;
  std::map<std::string, std::tuple<bool, Epoch>> rows;
  Inline<Extras> extras;
  UMA_FIELDS(small, role, ranges, note, rows, extras)
};

constexpr std::string_view kFull =
    R"({"first":1,"note":"n","ranges":[{"base":18446744073709551615,"bytes":2}],"role":"switch",)"
    R"("rows":{"a":[true,7]},"second":0.5,"small":-128})";

// Of the full text with one piece replaced.
std::string complaint(std::string_view piece, std::string_view replacement) {
  std::string text(kFull);
  text.replace(text.find(piece), piece.size(), replacement);
  try {
    Document::parse(text).as<Sample>("sample");
  } catch (const Failure& failure) {
    EXPECT_EQ(failure.status(), UMA_ERROR_PROTOCOL);
    return std::string(failure.what()).erase(0, sizeof "a \"sample\" message is malformed:");
  }
  return "none";
}

TEST(Serializer, ReadsWhatItWritesAndLeavesOutWhatIsEmpty) {
  const auto full = Document::parse(kFull).as<Sample>("sample");
  EXPECT_EQ(full.role, messages::Role::kSwitch);
  EXPECT_EQ(full.extras->second, 0.5);
  EXPECT_EQ(Document::of(full).text(), kFull);
  const Document empty = Document::of(Sample{});
  EXPECT_EQ(empty.text(), R"({"ranges":[],"role":"manager","rows":{},"small":0})");
  EXPECT_FALSE(empty.as<Sample>("sample").extras);
}

TEST(Serializer, NamesTheFieldThatIsWrong) {
  EXPECT_EQ(complaint(kFull, "[]"), "it is not an object");
  EXPECT_EQ(complaint("small", "other"), R"("small" is missing)");
  EXPECT_EQ(complaint("-128", "128"), R"("small" is not a whole number from -128 to 127)");
  EXPECT_EQ(complaint("switch", "hub"), R"("role" is not one of "manager", "node", "switch")");
  EXPECT_EQ(complaint(":2}", ":-2}"),
            R"("ranges[0].bytes" is not a whole number from 0 to 18446744073709551615)");
  EXPECT_EQ(complaint(",7]", ",1.5]"), R"("rows.a[1]" is not a whole number from 0 to 4294967295)");
  EXPECT_EQ(complaint(",7]", "]"), R"("rows.a[1]" is missing)");
  EXPECT_EQ(complaint(R"("n")", "3"), R"("note" is not a string)");
  EXPECT_EQ(complaint("0.5", "null"), R"("second" is not a number)");
}

TEST(Methods, CallByTypeAndTurnWhatIsMalformedIntoAFailure) {
  Methods<> methods;
  Reply<Sample::Result> got;
  const auto call = [&](const Document& params) {
    methods.dispatch_call(
        Sample::kMethod, params,
        RawResponder::to(decoding<Sample>([&](const auto& reply) { got = reply; })));
    return got.status;
  };
  EXPECT_EQ(call(Document::of(Sample{})), UMA_ERROR_UNSUPPORTED);
  methods.serve<Sample>([](const Sample& sample) { return Sample::Result(sample.small, 9); });
  EXPECT_EQ(call(Document::of(Sample{2})), UMA_OK);
  EXPECT_EQ(got.result, Sample::Result({9, 9}));
  EXPECT_EQ(call(Document()), UMA_ERROR_PROTOCOL);
  methods.serve<Sample>([](const Sample&, const RawResponder& responder) {
    responder.reply(Document::parse("[1, 65536]"));
  });
  EXPECT_EQ(call(Document::of(Sample{})), UMA_ERROR_PROTOCOL);
  EXPECT_TRUE(got.result.empty());
}

}  // namespace
}  // namespace uma::control
