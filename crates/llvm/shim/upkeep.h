// Keeps LLVM's liveness analyses true across edits. LiveVariables cannot be computed again once a
// function has left SSA form, and LiveIntervals would cost several percent of a compile.

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/LiveVariables.h"

namespace {
class Upkeep {
  MachineFunction &function;
  MachineRegisterInfo &registers = function.getRegInfo();
  LiveVariables *variables;
  LiveIntervals *intervals;
  SetVector<Register> touched;
  bool isReshaped = false;

  // Kills follow the operands' flags. A register is alive in each block that a path from a write
  // to a read goes all the way through.
  void updateVariables() {
    struct Seen {
      SmallVector<MachineBasicBlock *, 2> writers, readersOfEarlier;
    };
    std::vector<unsigned> slots(registers.getNumVirtRegs());
    std::vector<Seen> seen(touched.size());
    for (auto [slot, reg] : enumerate(touched))
      if (reg.isVirtual()) {
        slots[reg.virtRegIndex()] = slot + 1;
        variables->getVarInfo(reg) = {};
      }
    for (MachineBasicBlock &block : function)
      for (MachineInstr &inst : block.instrs())
        for (MachineOperand &operand : reverse(inst.operands())) {
          if (!operand.isReg() || operand.isDebug() || !operand.getReg().isVirtual())
            continue;
          unsigned slot = slots[operand.getReg().virtRegIndex()];
          if (!slot)
            continue;
          auto &[writers, readers] = seen[slot - 1];
          bool isWritten = !writers.empty() && writers.back() == &block;
          if (operand.readsReg() && !isWritten)
            readers.push_back(&block);
          if (operand.isDef() && !isWritten)
            writers.push_back(&block);
          auto &kills = variables->getVarInfo(operand.getReg()).Kills;
          if ((operand.isKill() || operand.isDead()) && (kills.empty() || kills.back() != &inst))
            kills.push_back(&inst);
        }
    std::vector<Register> writes(function.getNumBlockIDs());
    for (auto [reg, found] : zip(touched, seen)) {
      for (MachineBasicBlock *writer : found.writers)
        writes[writer->getNumber()] = reg;
      for (auto &pending = found.readersOfEarlier; !pending.empty();)
        for (MachineBasicBlock *earlier : pending.pop_back_val()->predecessors())
          if (writes[earlier->getNumber()] != reg &&
              variables->getVarInfo(reg).AliveBlocks.test_and_set(earlier->getNumber()))
            pending.push_back(earlier);
    }
  }

  void updateIntervals() {
    for (Register reg : touched) {
      if (reg.isPhysical()) {
        intervals->removeAllRegUnitsForPhysReg(reg);
        continue;
      }
      if (intervals->hasInterval(reg))
        intervals->removeInterval(reg);
      SmallVector<LiveInterval *> parts;
      if (!registers.reg_nodbg_empty(reg))
        intervals->splitSeparateComponents(intervals->createAndComputeVirtRegInterval(reg), parts);
    }
  }

public:
  // Either analysis may be absent.
  Upkeep(MachineFunction &function, LiveVariables *variables, LiveIntervals *intervals)
      : function(function), variables(variables), intervals(intervals) {}

  void touch(Register reg) {
    if (reg && (variables || intervals))
      touched.insert(reg);
  }
  void touch(const MachineInstr &inst) {
    if (!variables && !intervals)
      return;
    for (const MachineOperand &operand : inst.operands())
      if (operand.isReg())
        touch(operand.getReg());
  }
  void enter(MachineInstr &inst) {
    if (intervals && !inst.isDebugOrPseudoInstr())
      intervals->InsertMachineInstrInMaps(inst);
  }
  void leave(MachineInstr &inst) {
    touch(inst);
    if (intervals && !inst.isDebugOrPseudoInstr())
      intervals->RemoveMachineInstrFromMaps(inst);
  }
  // The control-flow graph changes.
  void reshape() { isReshaped = true; }

  void finish() {
    if (variables && isReshaped)
      for (unsigned index : seq(registers.getNumVirtRegs()))
        if (Register reg = Register::index2VirtReg(index); !registers.reg_nodbg_empty(reg))
          touch(reg);
    if (variables && !touched.empty())
      updateVariables();
    if (intervals)
      updateIntervals();
  }
};
} // namespace
