// Prints what LLVM knows about AMDGPU, one fact a line. facts.rs reads it back.
// The target's headers are not installed, so its private functions are declared here.
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

static_assert(LLVM_VERSION_MAJOR == 22, "operand types and flag bits are those of LLVM 22");

#define OPCODE_MAPS(X)                                                                            \
  X(getVOPe32) X(getVOPe64) X(getCommuteRev) X(getCommuteOrig) X(getVCMPXOpFromVCMP)              \
  X(getVCMPXNoSDstOp) X(getSDWAOp) X(getBasicFromSDWAOp) X(getDPPOp32) X(getDPPOp64) X(getSOPKOp) \
  X(getMFMAEarlyClobberOp) X(getMFMASrcCVDstAGPROp) X(getFlatScratchInstSSfromSV)                 \
  X(getFlatScratchInstSTfromSS) X(getFlatScratchInstSVfromSS) X(getFlatScratchInstSVfromSVS)      \
  X(getGlobalSaddrOp) X(getGlobalVaddrOp) X(getAddr64Inst) X(getSOPPWithRelaxation)
#define PREDICATES(X) X(isTrue16Inst) X(isMAC) X(isVOPD) X(isPackedFP32Inst) X(getMAIIsDGEMM)

namespace llvm {
namespace AMDGPU {
enum class OpName : uint8_t;
struct MIMGInfo { uint16_t opcode, base; uint8_t encoding, data, address, addressOperands; };
struct MIMGBaseOpcodeInfo {
  uint32_t base;
  bool store, atomic, atomicX2, sampler, gather4;
  uint8_t extraArguments;
  bool gradients, g16, coordinates, lodOrClampOrMip, hasD16, msaa, bvh, a16;
};
struct MIMGDimInfo { uint32_t dim; uint8_t coordinates, gradients; };
OpName getOperandIdxName(uint16_t, int16_t);
const MIMGInfo *getMIMGInfo(unsigned);
const MIMGBaseOpcodeInfo *getMIMGBaseOpcodeInfo(unsigned);
const MIMGDimInfo *getMIMGDimInfoByEncoding(uint8_t);
#define X(f) int f(uint16_t);
OPCODE_MAPS(X)
#undef X
#define X(f) bool f(unsigned);
PREDICATES(X)
#undef X
} // namespace AMDGPU
struct SIInstrInfo { int pseudoToMCOpcode(int) const; };
struct GCNSubtarget { bool zeroesHigh16BitsOfDest(unsigned) const; };
} // namespace llvm

using namespace llvm;

template <typename... Fields> static void put(Fields... fields) { ((outs() << fields << ' '), ...); }
static void end() { outs() << '\n'; }
template <typename... Fields> static void line(Fields... fields) { put(fields...), end(); }

static const TargetSubtargetInfo &subtarget(StringRef cpu, StringRef features = "") {
  static LLVMContext context;
  Triple triple("amdgcn--");
  std::string error;
  auto *machine = TargetRegistry::lookupTarget(triple, error)
                      ->createTargetMachine(triple, cpu, features, {}, std::nullopt);
  auto *type = FunctionType::get(Type::getVoidTy(context), false);
  return *machine->getSubtargetImpl(
      *Function::Create(type, Function::ExternalLinkage, "f", new Module("m", context)));
}

static void opcodes(const TargetInstrInfo &info) {
  for (unsigned op = 0; op < info.getNumOpcodes(); op++) {
    const MCInstrDesc &desc = info.get(op);
    line("opcode", info.getName(op), +desc.NumDefs, +desc.Size, desc.Flags, desc.TSFlags);
    for (auto [i, operand] : enumerate(desc.operands())) {
      put("operand", unsigned(AMDGPU::getOperandIdxName(op, i)), +operand.OperandType,
          desc.getOperandConstraint(i, MCOI::TIED_TO),
          +(desc.getOperandConstraint(i, MCOI::EARLY_CLOBBER) != -1));
      for (unsigned mode = 0; mode < 5; mode++)
        put(operand.isLookupRegClassByHwMode() ? info.getRegClassByHwModeTable(mode)[operand.RegClass]
                                               : operand.RegClass);
      end();
    }
    for (MCPhysReg reg : desc.implicit_defs()) line("implicit-def", reg);
    for (MCPhysReg reg : desc.implicit_uses()) line("implicit-use", reg);
#define X(f) if (int to = AMDGPU::f(op); to != -1) line("map", #f, to);
    OPCODE_MAPS(X)
#undef X
#define X(f) if (AMDGPU::f(op)) line("predicate", #f);
    PREDICATES(X)
#undef X
    if (auto *image = AMDGPU::getMIMGInfo(op)) {
      auto *base = AMDGPU::getMIMGBaseOpcodeInfo(image->base);
      line("image", image->base, +image->encoding, +image->data, +image->address,
           +base->extraArguments, +base->gradients, +base->g16, +base->coordinates,
           +base->lodOrClampOrMip);
    }
  }
  for (unsigned dim = 0; auto *found = AMDGPU::getMIMGDimInfoByEncoding(dim); dim++)
    line("dimension", +found->coordinates, +found->gradients);
  for (auto [value, name] : info.getSerializableDirectMachineOperandTargetFlags())
    line("operand-flag", name, value);
  for (auto [value, name] : info.getSerializableMachineMemOperandTargetFlags())
    line("memory-flag", name, unsigned(value));
  for (auto [value, name] : info.getSerializableTargetIndices()) line("target-index", name, value);
}

static void registers(const TargetRegisterInfo &info) {
  for (unsigned i = 1; i < info.getNumSubRegIndices(); i++)
    line("index", info.getSubRegIndexName(i), info.getSubRegIdxOffset(i), info.getSubRegIdxSize(i),
         info.getSubRegIndexLaneMask(i).getAsInteger());
  for (unsigned reg = 1; reg < info.getNumRegs(); reg++) {
    const TargetRegisterClass *base = info.getPhysRegBaseClass(reg);
    put("register", info.getName(reg), info.getEncodingValue(reg), base ? int(base->getID()) : -1,
        +info.isConstantPhysReg(reg));
    for (MCRegUnit unit : info.regunits(reg)) put(unsigned(unit));
    end();
    put("parts");
    for (MCSubRegIndexIterator part(reg, &info); part.isValid(); ++part)
      put(part.getSubRegIndex(), part.getSubReg().id());
    end();
  }
  for (const TargetRegisterClass *rc : info.regclasses()) {
    put("class", info.getRegClassName(rc), info.getRegSizeInBits(*rc).getFixedValue(),
        +rc->isAllocatable(), +rc->TSFlags, rc->getLaneMask().getAsInteger());
    for (MCPhysReg reg : *rc) put(reg);
    end();
    for (const TargetRegisterClass *other : info.regclasses())
      if (rc->hasSubClassEq(other)) line("subclass", other->getID());
    for (unsigned i = 1; i < info.getNumSubRegIndices(); i++)
      if (info.getSubClassWithSubReg(rc, i) == rc) {
        const TargetRegisterClass *part = info.getSubRegisterClass(rc, i);
        line("part-class", i, part ? int(part->getID()) : -1);
      }
  }
  for (auto [name, mask] : zip(info.getRegMaskNames(), info.getRegMasks())) {
    put("mask", name);
    for (unsigned reg = 1; reg < info.getNumRegs(); reg++)
      if (mask[reg / 32] >> reg % 32 & 1) put(reg);
    end();
  }
}

static void bits(const FeatureBitset &set) {
  for (unsigned bit = 0; bit < set.size(); bit++)
    if (set[bit]) put(bit);
  end();
}

static void processors(const TargetSubtargetInfo &any) {
  for (auto &feature : any.getAllProcessorFeatures())
    put("feature", feature.Key, feature.Value), bits(feature.Implies.getAsBitset());
  for (auto &cpu : any.getAllProcessorDescriptions()) {
    put("cpu", cpu.Key), bits(cpu.Implies.getAsBitset());
    const TargetSubtargetInfo &target = subtarget(cpu.Key);
    const TargetInstrInfo *info = target.getInstrInfo();
    for (unsigned op = 0; op < info->getNumOpcodes(); op++) {
      int real = reinterpret_cast<const SIInstrInfo *>(info)->pseudoToMCOpcode(op);
      if (real == -1) line("absent", op);
      else if (info->get(real).Size != info->get(op).Size) line("real-size", op, +info->get(real).Size);
      if (reinterpret_cast<const GCNSubtarget &>(target).zeroesHigh16BitsOfDest(op)) line("zeroes-high", op);
    }
  }
}

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  const TargetSubtargetInfo &any = subtarget("gfx900");
  opcodes(*any.getInstrInfo());
  registers(*any.getRegisterInfo());
  processors(any);
  for (unsigned id = 1; id < Intrinsic::num_intrinsics; id++)
    if (StringRef name = Intrinsic::getBaseName(id);
        !Intrinsic::isTargetIntrinsic(id) || name.starts_with("llvm.amdgcn.") || name.starts_with("llvm.r600."))
      line("intrinsic", name);
}
