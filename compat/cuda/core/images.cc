#include "compat/cuda/core/images.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <unordered_map>

#include "compat/cuda/core/library.h"
#include "compat/cuda/kernel/checker.h"

namespace uma::cuda::api {

struct Image {
  struct Managed {
    const char* name;
    std::byte* memory;
  };

  const void* wrapper;
  const void* link_unit;  // images with the same one are linked together
  std::string name;
  std::shared_ptr<const ptx::Module> parsed{};
  std::vector<Managed> managed{};
};

// Under the context's images_mutex.
class LoadedImages {
 public:
  std::unordered_map<const Image*, std::shared_ptr<Module>> modules;
  std::unordered_map<const void*, FunctionPointer> functions;  // by stub
};

namespace {

struct Symbol {
  Image* image;
  const char* name;
};

struct Registry {
  std::mutex mutex;
  std::deque<Image> images;
  std::unordered_map<const void*, Symbol> kernels;
  std::unordered_map<const void*, Symbol> variables;
  std::vector<std::pair<uint64_t, uint64_t>> managed_ranges;
};

Registry& registry() {
  static auto& all = *new Registry;
  return all;
}

// The registry is locked, here and below.
const std::shared_ptr<const ptx::Module>& parse(Image& image) {
  if (!image.parsed)
    image.parsed = ptx::Module::parse_in_place(text_of_image(image.wrapper), image.name);
  return image.parsed;
}

// Addresses in a managed variable's initial value are those of the first context that loads it.
void fill_references(Image& image, ptx::Program& program) {
  const LoggedAs logged(LoggedAs::Nothing{});
  for (const Image::Managed& managed : image.managed) {
    for (const auto& reference : image.parsed->find_variable(managed.name)->references) {
      std::byte* place = managed.memory + reference.offset;
      if (std::any_of(place, place + reference.bytes,
                      [](std::byte byte) { return byte != std::byte{}; }))
        continue;
      const auto target = program.find_variable(*image.parsed, reference.symbol);
      if (!target) unsupported("a managed variable that starts with the address of a function");
      const uint64_t address =
          (address_of(target->data()) + reference.addend) >> 8 * reference.first_byte;
      std::memcpy(place, &address, reference.bytes);
    }
  }
}

Module& load(Context& context, const Image& wanted) {
  auto& modules = context.images->modules;
  if (const auto entry = modules.find(&wanted); entry != modules.end()) return *entry->second;
  const auto code = std::make_shared<LinkedCode>(context);
  std::vector<Image*> unit;
  for (Image& image : registry().images) {
    if (image.link_unit != wanted.link_unit) continue;
    code->add(parse(image));
    for (const auto& [name, memory] : image.managed)
      code->program().bind(*image.parsed, name, memory);
    unit.push_back(&image);
  }
  for (Image* image : unit) fill_references(*image, code->program());
  for (const Image* image : unit)
    modules.try_emplace(image,
                        std::make_shared<Module>(context, code, Module::Texts{image->parsed}));
  return *modules.at(&wanted);
}

}  // namespace

Image& register_image(const void* wrapper, bool is_relocatable) {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(wrapper, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && *object->l_name != '\0';
  // Kernels are decoded from the text while they run, so a library that has some stays loaded.
  if (is_library) dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  const char* path = is_library ? object->l_name : program_invocation_name;
  const char* slash = std::strrchr(path, '/');
  const std::lock_guard lock(registry().mutex);
  return registry().images.emplace_back(
      Image{wrapper, is_relocatable ? object : wrapper,
            text("the PTX of %s", slash != nullptr ? slash + 1 : path)});
}

void register_kernel(Image& image, const void* stub, const char* name) {
  const std::lock_guard lock(registry().mutex);
  registry().kernels.try_emplace(stub, Symbol{&image, name});
}

void register_variable(Image& image, void* shadow, const char* name, size_t bytes) {
  const std::lock_guard lock(registry().mutex);
  const bool is_first = registry().variables.try_emplace(shadow, Symbol{&image, name}).second;
  const bool is_managed = std::ranges::any_of(registry().managed_ranges, [&](const auto& range) {
    return address_of(shadow) >= range.first && address_of(shadow) < range.second;
  });
  if (!is_managed) return;
  if (is_first)
    address_map().add({Range::kManaged, text("of %s", name), address_of(shadow), bytes, 0});
  const ptx::Variable* variable = parse(image)->find_variable(name);
  if (variable == nullptr || variable->linkage == ptx::Linkage::kExternal) return;
  image.managed.push_back({name, static_cast<std::byte*>(shadow)});
  if (is_first)
    std::copy_n(variable->initial.begin(), std::min(bytes, variable->initial.size()),
                image.managed.back().memory);
}

void register_managed_range(const void* begin, const void* end) {
  const std::lock_guard lock(registry().mutex);
  registry().managed_ranges.emplace_back(address_of(begin), address_of(end));
}

FunctionPointer function_for(Context& context, const void* stub) {
  const std::lock_guard lock(context.images_mutex);
  if (!context.images) context.images = std::make_shared<LoadedImages>();
  auto& functions = context.images->functions;
  if (const auto entry = functions.find(stub); entry != functions.end()) return entry->second;
  if (FunctionPointer function = find_function(context, stub)) return function;
  const std::lock_guard registry_lock(registry().mutex);
  const auto entry = registry().kernels.find(stub);
  if (entry == registry().kernels.end())
    fail(cudaErrorInvalidDeviceFunction, "%p is not a __global__ function", stub);
  FunctionPointer function =
      load(context, *entry->second.image).function(context, entry->second.name);
  return functions[stub] = function;
}

std::span<std::byte> variable_for(Context& context, const void* shadow) {
  const std::lock_guard lock(context.images_mutex);
  if (!context.images) context.images = std::make_shared<LoadedImages>();
  const std::lock_guard registry_lock(registry().mutex);
  const auto entry = registry().variables.find(shadow);
  if (entry == registry().variables.end())
    fail(cudaErrorInvalidSymbol, "%p is not a __device__, __constant__ or __managed__ variable",
         shadow);
  return load(context, *entry->second.image).variable(entry->second.name);
}

}  // namespace uma::cuda::api
