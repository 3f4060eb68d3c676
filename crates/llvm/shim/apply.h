// Applies the edits that src/protocol/edits.rs writes.

namespace {
enum Edit : uint32_t {
  Done,
  AddRegister,
  SetClass,
  SetHint,
  AddBlock,
  SetLayout,
  SetSuccessors,
  SetLiveIns,
  AddInst,
  RewriteInst,
  PlaceInst,
  RemoveInst,
  RemoveBlock,
};

class Applier {
  MachineFunction &function;
  MachineRegisterInfo &registers = function.getRegInfo();
  const TargetInstrInfo &opcodes = *function.getSubtarget().getInstrInfo();
  Reader in;
  Numbering &numbering;
  Upkeep &upkeep;

  MachineBasicBlock &block() { return *numbering.blocks[in.word()]; }
  MachineInstr &inst() { return *numbering.insts[in.word()]; }
  const TargetRegisterClass *regClass() {
    return registers.getTargetRegisterInfo()->getRegClass(in.word());
  }

  MachineOperand operand(unsigned &tie) {
    uint32_t head = in.word();
    auto reg = [&](Register reg, unsigned part) {
      auto is = [&](int bit) { return bool(head >> 3 >> bit & 1); };
      return MachineOperand::CreateReg(reg, is(0), is(1), is(4), is(3), is(5), is(6), part, is(8),
                                       is(2), is(7));
    };
    switch (head & 7) {
    case PhysReg:
      return reg(head >> 12, 0);
    case VirtReg:
      return reg(Register::index2VirtReg(head >> 12), 0);
    case Reg: {
      Register whole = in.word();
      tie = in.word();
      return reg(whole, head >> 12);
    }
    case Imm:
      return MachineOperand::CreateImm(int32_t(head) >> 3);
    case WideImm:
      return MachineOperand::CreateImm(in.wide());
    case Block:
      return MachineOperand::CreateMBB(&block());
    case Frame:
      return MachineOperand::CreateFI(in.word() - function.getFrameInfo().getNumFixedObjects());
    default:
      return numbering.opaque[in.word()];
    }
  }

  // The instruction stays the same object, so all that is attached to it stays too.
  void rewrite(MachineInstr &inst) {
    upkeep.touch(inst);
    const MCInstrDesc &opcode = opcodes.get(in.word());
    // lanefold knows nothing of the mark that live-range splitting leaves.
    inst.setFlags(in.word() | (inst.getFlags() & MachineInstr::LRSplit));
    for (unsigned kept = in.word(); inst.getNumOperands() > kept;)
      inst.removeOperand(inst.getNumOperands() - 1);
    inst.setDesc(opcode);
    in.list([&] {
      unsigned tie = 0, position = inst.getNumOperands();
      inst.addOperand(function, operand(tie));
      if (tie && !inst.getOperand(position).isTied())
        inst.tieOperands(tie - 1, position);
    });
    upkeep.touch(inst);
  }

  void addInst() {
    uint32_t origin = in.word();
    MachineInstr *from = origin == ~0u ? nullptr : numbering.insts[origin];
    MachineInstr *added = function.CreateMachineInstr(
        opcodes.get(TargetOpcode::KILL), from ? from->getDebugLoc() : DebugLoc(), true);
    if (bool accessesMemory = in.word(); accessesMemory) {
      added->cloneMemRefs(function, *from);
      added->cloneInstrSymbols(function, *from);
    }
    numbering.insts.push_back(added);
    rewrite(*added);
  }

  void placeInst() {
    MachineInstr &placed = inst();
    MachineBasicBlock &into = block();
    uint32_t previous = in.word();
    auto place = previous == ~0u
                     ? into.begin()
                     : std::next(MachineBasicBlock::iterator(numbering.insts[previous]));
    if (placed.getParent()) {
      upkeep.leave(placed);
      into.splice(place, placed.getParent(), placed);
    } else {
      into.insert(place, &placed);
    }
    upkeep.enter(placed);
  }

  void setSuccessors(MachineBasicBlock &from) {
    while (!from.succ_empty())
      from.removeSuccessor(from.succ_end() - 1);
    in.list([&] {
      MachineBasicBlock &to = block();
      from.addSuccessor(&to, BranchProbability::getRaw(in.word()));
    });
  }

  void apply(Edit edit) {
    switch (edit) {
    case Done:
      break;
    case AddRegister:
      registers.createVirtualRegister(regClass());
      break;
    case SetClass: {
      Register reg = in.word();
      registers.setRegClass(reg, regClass());
      upkeep.touch(reg);
      break;
    }
    case SetHint: {
      Register reg = in.word();
      registers.setRegAllocationHint(reg, 0, in.word());
      break;
    }
    case AddBlock:
      numbering.blocks.push_back(function.CreateMachineBasicBlock(block().getBasicBlock()));
      function.push_back(numbering.blocks.back());
      break;
    case SetLayout:
      upkeep.reshape();
      in.list([&] {
        if (MachineBasicBlock &next = block(); &next != &function.back())
          function.splice(function.end(), &next);
      });
      break;
    case SetSuccessors:
      upkeep.reshape();
      setSuccessors(block());
      break;
    case SetLiveIns: {
      MachineBasicBlock &into = block();
      into.clearLiveIns();
      in.list([&] {
        MCRegister reg = in.word();
        into.addLiveIn(reg, LaneBitmask(in.wide()));
      });
      break;
    }
    case AddInst:
      return addInst();
    case RewriteInst:
      return rewrite(inst());
    case PlaceInst:
      return placeInst();
    case RemoveInst: {
      MachineInstr &removed = inst();
      upkeep.leave(removed);
      if (removed.shouldUpdateAdditionalCallInfo())
        function.eraseAdditionalCallInfo(&removed);
      return removed.eraseFromBundle();
    }
    case RemoveBlock:
      return block().eraseFromParent();
    }
  }

public:
  Applier(MachineFunction &function, Reader in, Numbering &numbering, Upkeep &upkeep)
      : function(function), in(in), numbering(numbering), upkeep(upkeep) {}

  // Says whether there was any edit.
  bool applyAll() {
    bool hasEdits = *in.next != Done;
    while (Edit edit = Edit(in.word()))
      apply(edit);
    return hasEdits;
  }
};
} // namespace
