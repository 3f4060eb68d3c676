// lanefold's plugin for llc, clang and lld. At each point that lanefold asks for, it sends the
// function there and applies the edits that come back. It decides nothing itself.

#include "channel.h"
#include "describe.h"
#include "upkeep.h"

#include "apply.h"

#include "llvm-c/Core.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/PassInfo.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace {
enum Side : uint32_t { Before, Instead, Bridge, After };
enum Reach : uint32_t { Nothing, Instructions, Blocks };

struct Hook {
  uint32_t number;
  std::string pass, title;
  Side side;
  Reach reach;
  bool isOptional;
};

// One pipeline's connection. A parallel link has one for each of its threads.
struct Session {
  Channel channel;
  Writer request;
  Spellings spellings;
};

class HookPass : public MachineFunctionPass {
  Session &session;
  // The first of its hooks, with the titles of all.
  Hook hook;
  std::vector<std::pair<uint32_t, uint32_t>> numbersAndInstances;

public:
  static inline char ID;

  HookPass(Session &session, const Hook &hook, uint32_t instance)
      : MachineFunctionPass(ID), session(session), hook(hook),
        numbersAndInstances{{hook.number, instance}} {
    this->hook.title = "lanefold " + hook.title;
  }

  StringRef getPassName() const override { return hook.title; }

  bool takeOn(const Hook &next, uint32_t instance) {
    if (next.reach != hook.reach || next.isOptional != hook.isOptional)
      return false;
    hook.title += "," + next.title;
    numbersAndInstances.emplace_back(next.number, instance);
    return true;
  }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    if (hook.reach == Nothing)
      usage.setPreservesAll();
    if (hook.reach == Instructions) {
      usage.setPreservesCFG();
      usage.addPreserved<LiveIntervalsWrapperPass>();
      usage.addPreserved<SlotIndexesWrapperPass>();
    }
    usage.addPreserved<LiveVariablesWrapperPass>();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    if (hook.isOptional && skipFunction(function.getFunction()))
      return false;
    session.request.list(numbersAndInstances,
                         [&](auto &each) { session.request.put(each.first, each.second); });
    Numbering numbering = Describer(function, session.request, session.spellings).describe();
    std::string what = ("in function `" + function.getName() + "`, at " + hook.pass).str();
    Reader edits = session.channel.ask(session.request, what);

    auto *variables = getAnalysisIfAvailable<LiveVariablesWrapperPass>();
    auto *intervals = getAnalysisIfAvailable<LiveIntervalsWrapperPass>();
    Upkeep upkeep(function, variables ? &variables->getLV() : nullptr,
                  intervals && hook.reach == Instructions ? &intervals->getLIS() : nullptr);
    bool hasChanged = Applier(function, edits, numbering, upkeep).applyAll();
    upkeep.finish();
    return hasChanged;
  }
};

// Stands between the target and the pass manager, which owns it. TargetPassConfig's own ways to
// change a pipeline miss the passes that a target adds as objects or inserts after others.
class Interposer : public ImmutablePass, public legacy::PassManagerBase {
  legacy::PassManagerBase &manager;
  Session session;
  std::string skipped;
  std::vector<Hook> hooks;
  StringMap<uint32_t> instances;
  // The last pass, if it is ours.
  HookPass *last = nullptr;

public:
  static inline char ID;

  Interposer(TargetMachine &machine, legacy::PassManagerBase &manager)
      : ImmutablePass(ID), manager(manager) {
    const MCRegisterInfo &registers = *machine.getMCRegisterInfo();
    Writer &out = session.request;
    out.text(LANEFOLD_SHIM);
    out.text(machine.getTargetTriple().str());
    cl::Option *endcf = cl::getRegisteredOptions().lookup("amdgpu-remove-redundant-endcf");
    out.put(machine.getOptLevel(), !endcf || static_cast<cl::opt<bool> *>(endcf)->getValue());
    out.put(machine.getMCInstrInfo()->getNumOpcodes(), registers.getNumRegs(),
            registers.getNumRegClasses());
    Reader in = session.channel.ask(out, "cannot start");
    skipped = in.text();
    in.list([&] {
      hooks.push_back({uint32_t(hooks.size()), in.text().str(), in.text().str(), Side(in.word()),
                       Reach(in.word()), bool(in.word())});
    });
  }

  StringRef getPassName() const override { return "lanefold's connection"; }

  void add(Pass *pass) override {
    const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    uint32_t instance = instances[name]++;
    auto addHooks = [&](Side side) {
      bool isFound = false;
      for (const Hook &hook : hooks) {
        if (hook.pass != name || hook.side != side)
          continue;
        if (last && last->takeOn(hook, instance))
          isFound = true;
        else if (side != Bridge)
          manager.add(last = new HookPass(session, hook, instance)), isFound = true;
      }
      return isFound;
    };
    addHooks(Before);
    if (addHooks(Instead) || addHooks(Bridge) || (!name.empty() && name == skipped)) {
      delete pass;
    } else {
      // Verifying must not change what runs.
      if (name != "machineverifier")
        last = nullptr;
      manager.add(pass);
    }
    addHooks(After);
  }
};

// An explicit instantiation is the one place where C++ lets a private member be named.
legacy::PassManagerBase *&managerOf(TargetPassConfig &config);
template <legacy::PassManagerBase *TargetPassConfig::*member> struct Expose {
  friend legacy::PassManagerBase *&managerOf(TargetPassConfig &config) { return config.*member; }
};
template struct Expose<&TargetPassConfig::PM>;

void interpose(TargetMachine &machine, legacy::PassManagerBase &manager, TargetPassConfig *config) {
  if (!machine.getTargetTriple().isAMDGCN())
    return;
  auto *interposer = new Interposer(machine, *managerOf(*config));
  manager.add(interposer);
  managerOf(*config) = interposer;
}

PassConfigCallback checkedCallback() {
  unsigned major;
  LLVMGetVersion(&major, nullptr, nullptr);
  if (major != LLVM_VERSION_MAJOR)
    fail("the plugin is for LLVM " + Twine(LLVM_VERSION_MAJOR) + ", and this compiler has LLVM " +
         Twine(major) + "; install clang-22 and build with that");
  return interpose;
}

RegisterTargetPassConfigCallback registration(checkedCallback());
} // namespace

// `-fpass-plugin` and `--load-pass-plugin` ask for this. Loading the plugin has done the work.
extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "lanefold", LANEFOLD_SHIM};
}
