//! Tasks give their results, their panics and nothing else, also across `fork`.

use std::sync::mpsc::channel;
use std::thread;

use gibbous_sys::tasks::{Progress, Task};

fn wait_for<T: Send + 'static>(task: &Task<T>, progress: Progress) {
    while task.progress() != progress {
        thread::yield_now();
    }
}

#[test]
fn work_is_done_on_another_thread() {
    let task = Task::start(Box::new(|| thread::current().id()));
    wait_for(&task, Progress::Done);
    assert_ne!(task.finish().unwrap(), thread::current().id());
}

#[test]
fn every_result_comes_back_whoever_does_the_work() {
    let tasks = Vec::from_iter((0..1000).map(|number| Task::start(Box::new(move || number * 2))));
    assert!(tasks.into_iter().rev().map(|task| task.finish().unwrap()).eq((0..1000).rev().map(|number| number * 2)));
}

#[test]
#[should_panic = "in the work"]
fn a_panic_reaches_whoever_wants_the_result() {
    let task: Task<()> = Task::start(Box::new(|| panic!("in the work")));
    wait_for(&task, Progress::Done);
    task.finish();
}

#[test]
fn a_child_loses_what_was_running_and_starts_threads_of_its_own() {
    let (release, released) = channel();
    let task = Task::start(Box::new(move || released.recv().unwrap()));
    wait_for(&task, Progress::Running);
    // SAFETY: the child ends with `_exit`, and `waitpid` writes only to `status`.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let own = Task::start(Box::new(|| 1));
            let is_right = task.progress() == Progress::Lost && task.finish().is_none() && own.finish() == Some(1);
            libc::_exit(i32::from(!is_right));
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
    release.send(7).unwrap();
    assert_eq!(task.finish(), Some(7));
}
