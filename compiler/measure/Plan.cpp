//===- Plan.cpp - What there is to measure --------------------------------===//

#include "compiler/measure/Plan.h"

#include "compiler/measure/Folder.h"
#include "compiler/measure/Worker.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace tile::measure {

std::string readFile(const std::string &path) {
  FILE *file = std::fopen(path.c_str(), "rb");
  std::string contents;
  std::array<char, 1 << 16> buffer;
  while (size_t count = file ? std::fread(buffer.data(), 1, buffer.size(), file) : 0)
    contents.append(buffer.data(), count);
  if (!file || std::ferror(file))
    fail("cannot read '" + path + "': " + std::strerror(errno));
  std::fclose(file);
  return contents;
}

[[noreturn]] static void failAsDamaged() {
  fail(std::string(folder::plan) + " is damaged; prepare the folder again");
}

static std::string takeUntil(std::string_view &text, char separator) {
  std::string taken(text.substr(0, text.find(separator)));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

template <typename Number>
static Number takeNumber(std::string_view &line) {
  std::string word = takeUntil(line, ' ');
  char *end = nullptr;
  Number number = std::is_integral_v<Number> ? Number(std::strtoll(word.c_str(), &end, 10))
                                             : Number(std::strtod(word.c_str(), &end));
  if (word.empty() || *end)
    failAsDamaged();
  return number;
}

static Parameter readTensor(std::string_view line, const std::string &folder) {
  Parameter tensor;
  tensor.isTensor = true;
  tensor.name = takeUntil(line, ' ');
  auto code = takeNumber<uint8_t>(line);
  tensor.dtype = tile_make_dtype(code, takeNumber<uint8_t>(line), 1);
  tensor.bytes = takeNumber<size_t>(line);
  tensor.read = takeNumber<bool>(line);
  tensor.written = takeNumber<bool>(line);
  auto rank = takeNumber<int>(line);
  for (std::vector<int64_t> *numbers : {&tensor.shape, &tensor.strides})
    for (int axis = 0; axis < rank; ++axis)
      numbers->push_back(takeNumber<int64_t>(line));
  tensor.low = takeNumber<double>(line);
  tensor.high = takeNumber<double>(line);
  if (!line.empty())
    tensor.file = folder + "/" + std::string(line);
  return tensor;
}

static void readItemOfShape(const std::string &key, std::string_view line, Plan &plan) {
  if (plan.shapes.empty())
    failAsDamaged();
  Shape &shape = plan.shapes.back();
  if (key == "scalar") {
    shape.parameters.emplace_back().scalar = takeNumber<int64_t>(line);
  } else if (key == "tensor") {
    shape.parameters.push_back(readTensor(line, plan.folder));
  } else if (key == "candidate") {
    std::string symbol = takeUntil(line, ' ');
    shape.candidates.push_back({symbol, std::string(line), ""});
  } else if (key == "entry" && !shape.candidates.empty()) {
    shape.candidates.back().entry.append(line).append("\n");
  } else {
    failAsDamaged();
  }
}

Plan readPlan(const std::string &folder) {
  Plan plan;
  plan.folder = folder;
  std::string contents = readFile(folder + "/" + folder::plan);
  std::string_view text = contents;
  if (takeUntil(text, '\n') != folder::planHeading || !text.ends_with("\nend\n"))
    failAsDamaged();
  for (std::string whole; (whole = takeUntil(text, '\n')) != "end";) {
    std::string_view line = whole;
    std::string key = takeUntil(line, ' ');
    if (key == "device")
      plan.deviceType = takeNumber<int32_t>(line);
    else if (key == "tolerance")
      plan.tolerance = takeNumber<double>(line);
    else if (key == "compare")
      plan.compares = takeNumber<bool>(line);
    else if (key == "shape")
      plan.shapes.emplace_back().label = line;
    else
      readItemOfShape(key, line, plan);
  }
  for (const Shape &shape : plan.shapes)
    if (shape.candidates.empty())
      failAsDamaged();
  return plan;
}

} // namespace tile::measure
