#include "ptx/syntax/module.h"

#include <fmt/core.h>

#include <charconv>

#include "ptx/syntax/declaration.h"

namespace uma::ptx {
namespace {

class ModuleParser {
 public:
  ModuleParser(std::string_view text, Module& module)
      : lexer_(text, module.name), module_(module) {}

  void parse() {
    if (!lexer_.accept_word("version"))
      lexer_.fail_expecting("\".version\", which starts PTX text");
    lexer_.expect(Token::kNumber, "a version");
    if (!lexer_.accept_word("target")) lexer_.fail_expecting("\".target\"");
    parse_target();
    while (lexer_.peek().kind != Token::kEnd) parse_directive();
    for (const auto& [alias, original] : aliases_) {
      const Function* function = module_.find_function(original.text);
      if (function == nullptr)
        throw_error(module_.name, original.line, quoted(original.text) + " is not a function");
      Function copy = *function;
      copy.name = alias;
      copy.linkage = module_.functions[alias].linkage;
      module_.functions[alias] = std::move(copy);
    }
  }

 private:
  void parse_target() {
    do {
      const std::string_view name = lexer_.expect(Token::kName, "a target");
      if (!name.starts_with("sm_")) continue;
      std::from_chars(name.begin() + 3, name.end(), module_.target);
      module_.is_target_specific = name.ends_with('a');
    } while (lexer_.accept(','));
  }

  void parse_directive() {
    if (lexer_.accept_word("address_size")) {
      if (parse_count(lexer_, 64) != 64) lexer_.fail("only 64-bit addresses are implemented");
    } else if (lexer_.accept_word("file")) {
      parse_file();
    } else if (lexer_.accept_word("section")) {
      lexer_.next();
      lexer_.skip_braces();
    } else if (lexer_.accept_word("alias")) {
      const std::string_view alias = lexer_.expect(Token::kName, "a name");
      lexer_.expect(',');
      aliases_.emplace_back(alias, lexer_.next());
      lexer_.expect(';');
    } else if (!accept_pragma()) {
      parse_symbol();
    }
  }

  bool accept_pragma() {
    if (!lexer_.accept_word("pragma")) return false;
    do {
      lexer_.expect(Token::kString, "a string");
    } while (lexer_.accept(','));
    lexer_.expect(';');
    return true;
  }

  void parse_file() {
    std::string& path = module_.files[parse_count(lexer_, UINT32_MAX)];
    path = lexer_.expect(Token::kString, "a file's name");
    // The first string was its folder.
    if (lexer_.peek().kind == Token::kString) {
      const std::string name(lexer_.next().text);
      path = name.starts_with('/') ? name : path + "/" + name;
    }
    while (lexer_.accept(',')) parse_literal(lexer_);
  }

  void parse_symbol() {
    Linkage linkage = Linkage::kInternal;
    if (lexer_.accept_word("visible")) {
      linkage = Linkage::kVisible;
    } else if (lexer_.accept_word("weak") || lexer_.accept_word("common")) {
      linkage = Linkage::kWeak;
    } else if (lexer_.accept_word("extern")) {
      linkage = Linkage::kExternal;
    }
    if (lexer_.accept_word("entry")) return parse_function(linkage, true);
    if (lexer_.accept_word("func")) return parse_function(linkage, false);
    const std::optional<Space> space = accept_space(lexer_);
    if (space != Space::kGlobal && space != Space::kConstant && space != Space::kShared)
      lexer_.fail_expecting("a function, or a global, constant or shared variable");
    for (Declaration& declaration : parse_declarations(lexer_, *space)) {
      Variable& variable = declaration.variable;
      variable.linkage = linkage;
      Variable& known = module_.variables[variable.name];
      if (known.name.empty() || known.linkage == Linkage::kExternal) {
        known = std::move(variable);
      } else if (linkage != Linkage::kExternal) {
        fail_twice(variable.name, variable.line);
      }
    }
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> parameters;
    if (!lexer_.accept('(')) return parameters;
    for (bool more = !lexer_.is_at(')'); more; more = lexer_.accept(',')) {
      const std::optional<Space> space = accept_space(lexer_);
      if (space != Space::kParameter && space != Space::kRegister)
        lexer_.fail_expecting("a parameter");
      parameters.push_back(parse_declaration(lexer_, *space).variable);
    }
    lexer_.expect(')');
    return parameters;
  }

  Extent3 parse_extent() {
    Extent3 extent{1, 1, 1};
    size_t axis = 0;
    do {
      extent[axis++] = parse_count(lexer_, UINT16_MAX);
    } while (axis < extent.size() && lexer_.accept(','));
    return extent;
  }

  void parse_tuning(Function& function) {
    while (lexer_.peek().kind == Token::kWord) {
      if (lexer_.accept_word("maxntid")) {
        function.max_threads = parse_extent();
      } else if (lexer_.accept_word("reqntid")) {
        function.required_threads = parse_extent();
      } else if (lexer_.accept_word("reqnctapercluster")) {
        function.required_cluster = parse_extent();
      } else if (lexer_.accept_word("maxnreg")) {
        function.max_registers = parse_count(lexer_, UINT16_MAX);
      } else if (lexer_.accept_word("minnctapersm") || lexer_.accept_word("maxnctapersm") ||
                 lexer_.accept_word("maxclusterrank")) {
        parse_count(lexer_, UINT16_MAX);
      } else if (!lexer_.accept_word("noreturn") && !lexer_.accept_word("explicitcluster") &&
                 !accept_pragma()) {
        return;
      }
    }
  }

  void parse_function(Linkage linkage, bool is_kernel) {
    Function function{.is_kernel = is_kernel, .linkage = linkage};
    skip_attributes(lexer_);
    if (!is_kernel) function.results = parse_parameters();
    function.name = lexer_.expect(Token::kName, "a function's name");
    function.parameters = parse_parameters();
    parse_tuning(function);
    function.line = lexer_.peek().line;
    if (lexer_.is_at('{')) {
      function.body = lexer_.skip_braces();
    } else if (!lexer_.accept(';') && linkage != Linkage::kExternal) {
      lexer_.fail_expecting("the function's body");
    }
    Function& known = module_.functions[function.name];
    if (known.body.data() == nullptr) {
      known = std::move(function);
    } else if (function.body.data() != nullptr) {
      fail_twice(function.name, function.line);
    }
  }

  [[noreturn]] void fail_twice(std::string_view name, uint32_t line) const {
    throw_error(module_.name, line, quoted(name) + " is defined twice");
  }

  Lexer lexer_;
  Module& module_;
  std::vector<std::pair<std::string_view, Token>> aliases_;
};

void parse_into(Module& module, std::string_view text) {
  if (text.size() > kMaxModuleBytes) {
    throw_error(module.name, 1,
                fmt::format("the text has {} bytes, and a module may have 1 GiB", text.size()));
  }
  ModuleParser(text.substr(0, text.find('\0')), module).parse();
}

}  // namespace

std::shared_ptr<const Module> Module::parse(std::string text, std::string name) {
  const auto module = std::make_shared<Module>();
  module->name = std::move(name);
  module->text_ = std::move(text);
  parse_into(*module, module->text_);
  return module;
}

std::shared_ptr<const Module> Module::parse_in_place(std::string_view text, std::string name) {
  const auto module = std::make_shared<Module>();
  module->name = std::move(name);
  parse_into(*module, text);
  return module;
}

const Function* Module::find_function(std::string_view symbol) const {
  const auto found = functions.find(symbol);
  return found != functions.end() ? &found->second : nullptr;
}

const Variable* Module::find_variable(std::string_view symbol) const {
  const auto found = variables.find(symbol);
  return found != variables.end() ? &found->second : nullptr;
}

}  // namespace uma::ptx
