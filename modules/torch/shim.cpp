#include "torch/shim.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/from_blob.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/runtime/print_handler.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/version.h>

#include <algorithm>
#include <cstring>
#include <regex>
#include <sstream>

extern "C" {
#include "common/devices.h"
#include "common/ports.h"
}

namespace
{

struct Model {
    const VinferModelConfig *config = nullptr;
    torch::jit::Module module;
    c10::Device device = c10::kCPU;
    std::vector<c10::TypeKind> arguments; // what forward takes for each input
    size_t returned = 0;                  // how many tensors it returns
    std::vector<size_t> chosen;           // among those
    Ports inputs{}, outputs{};

    ~Model()
    {
        ports_free(&inputs);
        ports_free(&outputs);
    }
};

struct Context {
    Model *model = nullptr;
    std::vector<at::Tensor> values;
    Ports outputs{};

    ~Context()
    {
        ports_free(&outputs);
    }
};

struct Silence : c10::WarningHandler {
#if TORCH_VERSION_MAJOR >= 2
    void process(const c10::Warning &) override
    {
    }
#else
    void process(const c10::SourceLocation &, const std::string &, const bool) override
    {
    }
#endif
};
#if TORCH_VERSION_MAJOR >= 2
using WarningGuard = c10::WarningUtils::WarningHandlerGuard;
#else
using WarningGuard = c10::Warning::WarningHandlerGuard;
#endif

// No exception leaves the shim, and no warning reaches the terminal.
template <typename Call> int guarded(int status, VinferError *error, Call call)
{
    const auto fail = [&](const char *message) {
        return fail_with_message(status_of_failed_run(message, status), message, error);
    };
    Silence silence;
    const WarningGuard guard(&silence);
    try {
        return call();
    } catch (const std::bad_alloc &) {
        return OUT_OF_MEMORY(error);
    } catch (const c10::Error &failure) {
        return fail(failure.what_without_backtrace());
    } catch (const std::exception &failure) {
        // The interpreter puts the cause after a traceback.
        const char *message = failure.what();
        for (const char *next = message; (next = strstr(next, "\nRuntimeError: "));)
            message = next += strlen("\nRuntimeError: ");
        return fail(message);
    } catch (...) {
        return VINFER_FAIL(error, VINFER_ERROR_RUNTIME, "LibTorch gave no reason");
    }
}

int gpu_count()
{
    return at::hasCUDA() ? static_cast<int>(at::getNumGPUs()) : 0;
}

bool has_xpu()
{
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 203
    return at::hasXPU();
#else
    return false;
#endif
}

DeviceList find_devices()
{
    DeviceList list{};
    devices_add(&list, "cpu", "");
    if (devices_add_cuda(&list, loaded_library("libtorch_cuda")) && !gpu_count()) {
        list.count = 1;
        devices_add_missing(&list, "cuda", "update NVIDIA's driver: LibTorch cannot use this one");
    }
    if (has_xpu())
        devices_add(&list, "xpu", "");
    return list;
}

int list_devices(VinferDevice *devices, VinferError *error)
{
    return guarded(VINFER_ERROR_RUNTIME, error, [&] {
        const DeviceList list = find_devices();
        return devices_copy(devices, &list);
    });
}

int probe(VinferRuntimeInfo *info, VinferError *error)
{
    return guarded(VINFER_ERROR_RUNTIME, error, [&] {
        (void)snprintf(info->version, sizeof info->version, "%s", TORCH_VERSION);
        const DeviceList list = find_devices();
        devices_join(&list, info->devices, sizeof info->devices);
        return VINFER_OK;
    });
}

int choose_device(Model &model, VinferError *error)
{
    const VinferModelConfig *config = model.config;
    int index = 0;
    if (!config->device)
        return VINFER_OK;
    if (parse_gpu(config, &index) && index < gpu_count()) {
        model.device = c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
        // TF32 is narrower than f32. The switches are the process's, so no run may turn them on.
        at::globalContext().setAllowTF32CuDNN(false);
        at::globalContext().setAllowTF32CuBLAS(false);
        return VINFER_OK;
    }
    if (!strcasecmp(config->device, "xpu") && has_xpu()) {
        model.device = c10::Device(c10::kXPU, static_cast<c10::DeviceIndex>(config->device_id));
        return VINFER_OK;
    }
    const DeviceList list = find_devices();
    return fail_on_device(config, &list, error);
}

// Loading already runs a module's __setstate__, so the source is searched before that. This stops
// the plain ways to a file; it is no sandbox.
int refuse_file_access(std::istream &archive, VinferError *error)
{
    const std::regex call(R"(\b(from_file|save)\b[\s\\)]*\()");
    caffe2::serialize::PyTorchStreamReader reader(&archive);
    for (const std::string &name : reader.getAllRecords()) {
        if (name.size() < 3 || name.compare(name.size() - 3, 3, ".py") != 0)
            continue;
        const auto [data, size] = reader.getRecord(name);
        const char *source = static_cast<const char *>(data.get());
        std::cmatch match;
        if (std::regex_search(source, source + size, match, call))
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "it calls %s, which reaches files outside the model, and is not run",
                               match.str(1).c_str());
    }
    return VINFER_OK;
}

// Tuples are flattened. A list's length is not declared, so it stands for its first tensor.
size_t count_tensors(const c10::Type &type)
{
    size_t count = type.kind() == c10::TypeKind::TensorType;
    if (type.kind() == c10::TypeKind::TupleType || type.kind() == c10::TypeKind::ListType)
        for (const c10::TypePtr &member : type.containedTypes())
            count += count_tensors(*member);
    return count;
}

void collect_tensors(const c10::IValue &value, std::vector<at::Tensor> &tensors)
{
    if (value.isTensor())
        tensors.push_back(value.toTensor());
    else if (value.isTuple())
        for (const c10::IValue &member : value.toTupleRef().elements())
            collect_tensors(member, tensors);
    else if (value.isList() && !value.toListRef().empty())
        collect_tensors(value.toListRef().front(), tensors);
}

// The inputs are the arguments of forward that have no default, by position. A number among them
// is an input of rank 0. As in FFmpeg, any name stands for a lone input.
int describe_inputs(Model &model, const c10::FunctionSchema &schema, VinferError *error)
{
    const std::vector<c10::Argument> &arguments = schema.arguments(); // the first is self
    size_t needed = 0;
    for (size_t i = 1; i < arguments.size(); i++)
        needed += i == 1 || !arguments[i].default_value();
    TRY(ports_reserve(&model.inputs, needed, error));
    for (int i = 0; i < model.inputs.count; i++) {
        const c10::Argument &argument = arguments[i + 1];
        c10::TypePtr type = argument.type();
        if (const auto optional = type->cast<c10::OptionalType>())
            type = optional->getElementType();
        const c10::TypeKind kind = type->kind();
        VinferTensor &input = model.inputs.tensors[i];
        TRY(ports_name(&model.inputs, i, needed == 1 ? "input" : argument.name().c_str(), error));
        input.type = kind == c10::TypeKind::IntType ? VINFER_TYPE_I64 : VINFER_TYPE_F32;
        if (kind == c10::TypeKind::IntType || kind == c10::TypeKind::FloatType)
            input.rank = 0;
        else if (kind != c10::TypeKind::TensorType)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "its forward takes %s for '%s', not a tensor or a number",
                               type->annotation_str().c_str(), argument.name().c_str());
        model.arguments.push_back(kind);
    }
    return needed ? VINFER_OK : VINFER_FAIL(error, VINFER_ERROR_INVALID, "it has no input");
}

// Returned tensors have no names, so they are numbered. Any name stands for a lone output.
int describe_outputs(Model &model, const c10::FunctionSchema &schema, VinferError *error)
{
    const VinferModelConfig *config = model.config;
    const size_t total = count_tensors(*schema.returns().at(0).type());
    if (!total)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "its forward gives %s, not tensors",
                           schema.returns()[0].type()->annotation_str().c_str());
    model.returned = total;
    std::vector<std::string> names;
    std::string all;
    for (size_t i = 0; i < total; i++) {
        names.push_back(total == 1 ? "output" : "output" + std::to_string(i));
        all += (i ? ", " : "") + names[i];
        if (!config->output_count || total == 1)
            model.chosen.push_back(i);
    }
    for (int i = 0; i < config->output_count && total > 1; i++) {
        const auto found = std::find(names.begin(), names.end(), config->outputs[i]);
        if (found == names.end())
            return VINFER_FAIL(error, VINFER_ERROR_INVALID, "there is no output '%s'; it has: %s",
                               config->outputs[i], all.c_str());
        model.chosen.push_back(found - names.begin());
    }
    TRY(ports_reserve(&model.outputs, model.chosen.size(), error));
    for (int i = 0; i < model.outputs.count; i++) {
        TRY(ports_name(&model.outputs, i, names[model.chosen[i]].c_str(), error));
        model.outputs.tensors[i].type = VINFER_TYPE_F32;
    }
    return VINFER_OK;
}

template <typename Tensors> void widen(const Tensors &tensors)
{
    for (const at::Tensor &tensor : tensors)
        if (tensor.is_floating_point() && tensor.scalar_type() != at::kFloat)
            tensor.set_data(tensor.detach().to(at::kFloat));
}

int load(Model &model, VinferError *error)
{
    const VinferBinary &file = model.config->data;
    std::istringstream archive(std::string(reinterpret_cast<char *>(file.data), file.size));
    TRY(choose_device(model, error));
    TRY(guarded(VINFER_ERROR_INVALID, error, [&] { return refuse_file_access(archive, error); }));
    archive.seekg(0);
    model.module = torch::jit::load(archive, model.device);
    model.module.eval();
    widen(model.module.parameters());
    widen(model.module.buffers());
    const c10::FunctionSchema &schema = model.module.get_method("forward").function().getSchema();
    TRY(describe_inputs(model, schema, error));
    return describe_outputs(model, schema, error);
}

int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
               VinferError *error)
{
    return guarded(VINFER_ERROR_UNSUPPORTED, error, [&]() -> int {
        auto model = std::make_unique<Model>();
        model->config = config;
        TRY(load(*model, error));
        *info = ports_info(&model->inputs, &model->outputs);
        *opaque = model.release();
        return VINFER_OK;
    });
}

int open_context(void **opaque, void *model, VinferError *error)
{
    return guarded(VINFER_ERROR_RUNTIME, error, [&]() -> int {
        auto context = std::make_unique<Context>();
        context->model = static_cast<Model *>(model);
        TRY(ports_copy(&context->outputs, &context->model->outputs, error));
        *opaque = context.release();
        return VINFER_OK;
    });
}

// Each calling thread has an OpenMP team of its own.
void share_threads(const VinferModelConfig *config, const VinferRun *run)
{
    const int share = (config->threads + run->contexts - 1) / run->contexts;
    if (at::get_num_threads() != share)
        at::set_num_threads(share);
}

c10::IValue argument_from(const VinferTensor &input, c10::TypeKind kind, c10::Device device)
{
    if (kind == c10::TypeKind::IntType)
        return *static_cast<const int64_t *>(input.data);
    if (kind == c10::TypeKind::FloatType)
        return static_cast<double>(*static_cast<const float *>(input.data));
    // A copy, since a model may write to its input, which the caller may yet read.
    const at::IntArrayRef shape(input.shape, input.rank);
    return at::from_blob(input.data, shape, at::kFloat).to(device, at::kFloat, false, true);
}

int forward(Context &context, VinferRun *run, VinferError *error)
{
    Model &model = *context.model;
    TRY(check_run_inputs(run, &model.inputs, error));
    const at::NoGradGuard no_gradients;
    const torch::jit::GraphOptimizerEnabledGuard optimizer(
        static_cast<const TorchSettings *>(model.config->settings)->optimize != 0);
    share_threads(model.config, run);
    context.values.clear();

    std::vector<c10::IValue> arguments;
    for (int i = 0; i < model.inputs.count; i++)
        arguments.push_back(argument_from(run->inputs[i], model.arguments[i], model.device));
    std::vector<at::Tensor> results;
    collect_tensors(model.module.forward(std::move(arguments)), results);
    if (results.size() != model.returned)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "its forward gave an empty list");
    for (size_t i = 0; i < model.chosen.size(); i++) {
        const at::Tensor value = results[model.chosen[i]].to(c10::kCPU, at::kFloat).contiguous();
        VinferTensor &output = context.outputs.tensors[i];
        TRY(tensor_set_shape(&output, value.dim(), value.sizes().data(), error));
        output.data = value.data_ptr();
        context.values.push_back(value);
    }
    run->outputs = context.outputs.tensors;
    return VINFER_OK;
}

} // namespace

void vinfer_torch_shim(VinferBackend *calls)
{
    torch::jit::setPrintHandler([](const std::string &) {}); // standard output may carry video
    calls->probe = probe;
    calls->list_devices = list_devices;
    calls->open = open_model;
    calls->close = [](void *model) { delete static_cast<Model *>(model); };
    calls->open_context = open_context;
    calls->close_context = [](void *context) { delete static_cast<Context *>(context); };
    calls->run = [](void *context, VinferRun *run, VinferError *error) {
        return guarded(VINFER_ERROR_INVALID, error,
                       [&] { return forward(*static_cast<Context *>(context), run, error); });
    };
}
