//! Blocks, branches, loops and variables.

use inkwell::basic_block::BasicBlock;
use inkwell::values::BasicValue;

use crate::{Code, Int, Ty, Val, built};

/// A run of instructions that ends in one jump, branch or return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block<'c>(pub(crate) BasicBlock<'c>);

/// A value that changes. LLVM keeps it in a register.
#[derive(Clone, Copy, Debug)]
pub struct Variable<'c> {
    slot: Val<'c>,
    ty: Ty,
}

impl<'c> Variable<'c> {
    /// Its value here.
    pub fn get(self, code: &Code<'_, 'c>) -> Val<'c> {
        code.load(self.ty, self.slot)
    }

    /// Changes it.
    pub fn set(self, code: &Code<'_, 'c>, value: Val<'c>) {
        code.store(self.slot, value);
    }
}

impl<'c> Code<'_, 'c> {
    /// A new variable, set here to `value`.
    pub fn variable(&self, value: Val<'c>) -> Variable<'c> {
        let variable = Variable { slot: self.stack(value.ty().bits().div_ceil(8) as usize), ty: value.ty() };
        variable.set(self, value);
        variable
    }

    /// Runs `then` where `condition` holds. `then` may end its block.
    pub fn when(&self, condition: Val<'c>, then: impl FnOnce()) {
        self.conditionally(then, |yes, no| self.branch(condition, yes, no));
    }

    /// Like [`Code::when`], for a condition that seldom holds.
    pub fn rarely(&self, condition: Val<'c>, then: impl FnOnce()) {
        self.conditionally(then, |yes, no| self.branch_rarely(condition, yes, no));
    }

    /// The value of `then` where `condition` holds, else that of `otherwise`. Only one of them runs.
    pub fn choose(
        &self,
        condition: Val<'c>,
        then: impl FnOnce() -> Val<'c>,
        otherwise: impl FnOnce() -> Val<'c>,
    ) -> Val<'c> {
        let (yes, no, done) = (self.block("then"), self.block("else"), self.block("chosen"));
        self.branch(condition, yes, no);
        self.enter(yes);
        let first = (then(), self.current());
        self.jump(done);
        self.enter(no);
        let second = (otherwise(), self.current());
        self.jump(done);
        self.enter(done);
        self.phi(&[first, second])
    }

    /// Runs `body` for each integer from `start` up to, but without, `end`. Both are signed.
    pub fn for_range(&self, start: Val<'c>, end: Val<'c>, body: impl FnOnce(Val<'c>)) {
        let (before, each, done) = (self.current(), self.block("each"), self.block("done"));
        self.branch(self.icmp(Int::SLT, start, end), each, done);
        self.enter(each);
        let index = built(self.builder.build_phi(start.ty().llvm(self.context), "index"));
        body(Val(index.as_basic_value()));
        let one = self.like(start, 1).0.into_int_value();
        let next = Val::new(built(self.builder.build_int_nsw_add(index.as_basic_value().into_int_value(), one, "")));
        index.add_incoming(&[(&start.0, before.0), (&next.0, self.current().0)]);
        self.branch(self.ne(next, end), each, done);
        self.enter(done);
    }

    /// Runs `body` again and again, until it jumps to the block that it is given. Code goes on from there.
    pub fn repeat(&self, body: impl FnOnce(Block<'c>)) {
        let (again, done) = (self.block("again"), self.block("done"));
        self.jump(again);
        self.enter(again);
        body(done);
        self.jump_if_open(again);
        self.enter(done);
    }

    /// Jumps to `block` where `condition` holds, and goes on otherwise.
    pub fn leave_if(&self, condition: Val<'c>, block: Block<'c>) {
        let stay = self.block("stay");
        self.branch(condition, block, stay);
        self.enter(stay);
    }

    /// A new, empty block.
    pub fn block(&self, name: &str) -> Block<'c> {
        Block(self.context.append_basic_block(self.function, name))
    }

    /// The block that instructions are added to.
    pub fn current(&self) -> Block<'c> {
        Block(self.builder.get_insert_block().expect("the builder is in a block"))
    }

    /// Adds further instructions to `block`.
    pub fn enter(&self, block: Block<'c>) {
        self.builder.position_at_end(block.0);
    }

    /// Whether the current block has yet to be ended.
    pub fn is_open(&self) -> bool {
        self.current().0.get_terminator().is_none()
    }

    /// Ends the block with a jump.
    pub fn jump(&self, to: Block<'c>) {
        built(self.builder.build_unconditional_branch(to.0));
    }

    /// Ends the block with a jump, unless it has ended.
    pub fn jump_if_open(&self, to: Block<'c>) {
        if self.is_open() {
            self.jump(to);
        }
    }

    /// Ends the block with a branch.
    pub fn branch(&self, condition: Val<'c>, yes: Block<'c>, no: Block<'c>) {
        built(self.builder.build_conditional_branch(condition.0.into_int_value(), yes.0, no.0));
    }

    /// Ends the block with a branch that seldom goes to `yes`.
    pub fn branch_rarely(&self, condition: Val<'c>, yes: Block<'c>, no: Block<'c>) {
        let branch = built(self.builder.build_conditional_branch(condition.0.into_int_value(), yes.0, no.0));
        let weights =
            [self.context.metadata_string("branch_weights").into(), self.i32(1).0.into(), self.i32(2000).0.into()];
        built(branch.set_metadata(self.context.metadata_node(&weights), self.context.get_kind_id("prof")));
    }

    /// Ends the block with a jump to the case that `value` equals, or else to `otherwise`. Cases are distinct.
    pub fn switch(&self, value: Val<'c>, cases: &[(i128, Block<'c>)], otherwise: Block<'c>) {
        let case = |&(case, block): &(i128, Block<'c>)| (self.like(value, case).0.into_int_value(), block.0);
        let cases: Vec<_> = cases.iter().map(case).collect();
        built(self.builder.build_switch(value.0.into_int_value(), otherwise.0, &cases));
    }

    /// The value that belongs to whichever block jumped here. It comes before anything else in its block.
    pub fn phi(&self, incoming: &[(Val<'c>, Block<'c>)]) -> Val<'c> {
        let phi = built(self.builder.build_phi(incoming[0].0.0.get_type(), ""));
        for (value, block) in incoming {
            phi.add_incoming(&[(&value.0, block.0)]);
        }
        Val(phi.as_basic_value())
    }

    /// Ends the block by returning from the function.
    pub fn finish(&self, result: Option<Val<'c>>) {
        built(self.builder.build_return(result.as_ref().map(|result| &result.0 as &dyn BasicValue<'c>)));
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&self) {
        built(self.builder.build_unreachable());
    }

    fn conditionally(&self, then: impl FnOnce(), branch: impl FnOnce(Block<'c>, Block<'c>)) {
        let (yes, done) = (self.block("then"), self.block("after"));
        branch(yes, done);
        self.enter(yes);
        then();
        self.jump_if_open(done);
        self.enter(done);
    }
}
