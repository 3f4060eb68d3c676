// Writes a machine function for src/protocol/function.rs to read.

#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Target/TargetMachine.h"

namespace {
enum OperandKind : uint32_t { PhysReg, VirtReg, Reg, Imm, WideImm, Block, Frame, Opaque };

// What the numbers in a request and in its answer stand for.
struct Numbering {
  std::vector<MachineBasicBlock *> blocks;
  std::vector<MachineInstr *> insts;
  std::vector<MachineOperand> opaque;
};

// What takes long to print, and seldom changes from one request to the next.
struct Spellings {
  DenseMap<std::tuple<uint64_t, uint64_t, uint64_t>, uint32_t> accesses;
  std::tuple<const MachineFunction *, unsigned, bool> infoOwner;
  std::string info;
};

class Describer {
  MachineFunction &function;
  const TargetSubtargetInfo &subtarget = function.getSubtarget();
  const TargetRegisterInfo &target = *subtarget.getRegisterInfo();
  MachineRegisterInfo &registers = function.getRegInfo();
  MachineFrameInfo &frame = function.getFrameInfo();
  Writer &out;
  Spellings &spellings;
  Numbering numbering;
  std::vector<uint32_t> blockNumbers;
  DenseMap<MachineOperand, uint32_t> opaqueNumbers;

  // The target's own function info is hidden from plugins, but for its YAML.
  StringRef functionInfo() {
    std::tuple owner{&std::as_const(function), function.getFunctionNumber(),
                     frame.isCalleeSavedInfoValid()};
    if (std::exchange(spellings.infoOwner, owner) != owner) {
      spellings.info.clear();
      raw_string_ostream stream(spellings.info);
      std::unique_ptr<yaml::MachineFunctionInfo> info(
          function.getTarget().convertFuncInfoToYAML(function));
      yaml::Output yaml(stream, nullptr, 0);
      yaml << info;
    }
    return spellings.info;
  }

  void environment() {
    out.text(function.getName());
    out.text(subtarget.getCPU());
    out.text(subtarget.getFeatureString());
    out.text(functionInfo());
    const MachineFunctionProperties &has = function.getProperties();
    out.put(has.hasTracksLiveness(), has.hasIsSSA(), has.hasNoPHIs(), has.hasNoVRegs(),
            function.getFunction().hasOptNone());
    out.array(registers.getReservedRegs().getData());
    SmallVector<MCPhysReg> calleeSaved;
    if (frame.isCalleeSavedInfoValid())
      for (const MCPhysReg *next = registers.getCalleeSavedRegs(); *next; ++next)
        calleeSaved.push_back(*next);
    out.list(calleeSaved, [&](MCPhysReg reg) { out.put(reg); });
    out.list(frame.getCalleeSavedInfo(), [&](auto &saved) { out.put(saved.getReg().id()); });
    out.put(frame.getNumFixedObjects());
    out.list(seq(frame.getObjectIndexBegin(), frame.getObjectIndexEnd()), [&](int index) {
      out.wide(frame.isDeadObjectIndex(index) ? 0 : frame.getObjectSize(index));
      out.wide(frame.getObjectAlign(index).value());
    });
    out.list(seq(registers.getNumVirtRegs()), [&](unsigned index) {
      Register reg = Register::index2VirtReg(index);
      const TargetRegisterClass *regClass = registers.getRegClassOrNull(reg);
      Register hint = registers.getSimpleHint(reg);
      out.put((regClass ? regClass->getID() : 0xffff) << 1 | hint.isValid());
      if (hint)
        out.put(hint.id());
    });
    out.list(registers.liveins(), [&](auto &pair) { out.put(pair.first.id(), pair.second.id()); });
  }

  // The first mention of each says what it is.
  void opaque(const MachineOperand &operand) {
    auto [entry, isNew] = opaqueNumbers.try_emplace(operand, numbering.opaque.size());
    out.put(Opaque, entry->second);
    if (!isNew)
      return;
    numbering.opaque.push_back(operand);
    out.put(operand.getType());
    if (operand.isRegMask())
      return out.array(
          ArrayRef(operand.getRegMask(), MachineOperand::getRegMaskSize(target.getNumRegs())));
    SmallString<64> text;
    raw_svector_ostream stream(text);
    // Printing metadata would number all of the module's.
    if (operand.isMetadata())
      stream << "!{}";
    else
      operand.print(stream, &target);
    out.text(text);
  }

  void operand(const MachineInstr &inst, const MachineOperand &operand) {
    if (operand.isReg()) {
      Register reg = operand.getReg();
      uint32_t flags = operand.isDef() | operand.isImplicit() << 1 | operand.isInternalRead() << 2 |
                       operand.isDead() << 3 | operand.isKill() << 4 | operand.isUndef() << 5 |
                       operand.isEarlyClobber() << 6 |
                       (reg.isPhysical() && operand.isRenamable()) << 7 |
                       operand.isDebug() << 8;
      bool isTied = operand.isTied() && operand.isUse();
      uint32_t tie = isTied ? inst.findTiedOperandIdx(operand.getOperandNo()) + 1 : 0;
      uint32_t index = reg.isVirtual() ? reg.virtRegIndex() : reg.id();
      if (tie || operand.getSubReg() || !isUInt<20>(index))
        out.put(Reg | flags << 3 | operand.getSubReg() << 12, reg.id(), tie);
      else
        out.put((reg.isVirtual() ? VirtReg : PhysReg) | flags << 3 | index << 12);
    } else if (operand.isImm() && !operand.getTargetFlags()) {
      if (isInt<29>(operand.getImm()))
        out.put(Imm | uint32_t(operand.getImm()) << 3);
      else
        out.put(WideImm), out.wide(operand.getImm());
    } else if (operand.isMBB()) {
      out.put(Block, blockNumbers[operand.getMBB()->getNumber()]);
    } else if (operand.isFI()) {
      out.put(Frame, operand.getIndex() + frame.getNumFixedObjects());
    } else {
      opaque(operand);
    }
  }

  // Its first mention in a session spells it, without what refers to the IR module.
  void access(const MachineMemOperand &access) {
    Align alignment = access.getAlign();
    AtomicOrdering success = access.getSuccessOrdering(), failure = access.getFailureOrdering();
    auto [entry, isNew] = spellings.accesses.try_emplace(
        {access.getMemoryType().getUniqueRAWLLTData(),
         uint64_t(access.getAddrSpace()) << 32 | access.getFlags(),
         Log2(alignment) << 24 | access.getSyncScopeID() << 16 | int(success) << 8 | int(failure)},
        spellings.accesses.size());
    out.put(entry->second);
    if (!isNew)
      return;
    SmallString<64> text;
    raw_svector_ostream stream(text);
    ModuleSlotTracker slots(nullptr);
    SmallVector<StringRef> scopes;
    MachineMemOperand(MachinePointerInfo(access.getAddrSpace()), access.getFlags(),
                      access.getMemoryType(), alignment, AAMDNodes(), nullptr,
                      access.getSyncScopeID(), success, failure)
        .print(stream, slots, scopes, function.getFunction().getContext(), nullptr,
               subtarget.getInstrInfo());
    out.put(access.isLoad() | access.isStore() << 1 | !access.isUnordered() << 2);
    out.text(text);
  }

  void block(MachineBasicBlock &block) {
    out.put(block.hasAddressTaken() | block.isEHPad() << 1 |
            block.isInlineAsmBrIndirectTarget() << 2);
    out.list(seq(block.succ_size()), [&](unsigned index) {
      auto edge = block.succ_begin() + index;
      out.put(blockNumbers[(*edge)->getNumber()], block.getSuccProbability(edge).getNumerator());
    });
    out.list(block.liveins_dbg(), [&](auto &liveIn) {
      out.put(liveIn.PhysReg.id());
      out.wide(liveIn.LaneMask.getAsInteger());
    });
    out.list(block.instrs(), [&](MachineInstr &inst) {
      numbering.insts.push_back(&inst);
      if (MachineInstr *next = inst.getNextNode()) {
        __builtin_prefetch(next->operands_begin());
        __builtin_prefetch(next->getNextNode());
      }
      if (!isUInt<16>(inst.getNumOperands() + 1))
        fail("in function `" + function.getName() + "`: an instruction has too many operands");
      bool hasMemory = !inst.memoperands_empty();
      out.put(inst.getOpcode() | inst.getNumOperands() << 16, inst.getFlags() << 1 | hasMemory);
      for (MachineOperand &each : inst.operands())
        operand(inst, each);
      if (hasMemory)
        out.list(inst.memoperands(), [&](MachineMemOperand *each) { access(*each); });
    });
  }

public:
  Describer(MachineFunction &function, Writer &out, Spellings &spellings)
      : function(function), out(out), spellings(spellings),
        blockNumbers(function.getNumBlockIDs()) {}

  Numbering describe() && {
    for (MachineBasicBlock &each : function) {
      blockNumbers[each.getNumber()] = numbering.blocks.size();
      numbering.blocks.push_back(&each);
    }
    environment();
    out.list(function, [&](MachineBasicBlock &each) { block(each); });
    return std::move(numbering);
  }
};
} // namespace
