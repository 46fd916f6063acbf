"""A small Vulkan host for the programs that the emulator's tests run."""

import numpy as np
import vulkan as vk

import glslcoop

COMPUTE, TRANSFER = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT
READ, WRITE = vk.VK_ACCESS_SHADER_READ_BIT, vk.VK_ACCESS_SHADER_WRITE_BIT
STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
FOREVER = (1 << 64) - 1
HEADER = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer A { uint a[]; };
layout(binding = 1) buffer B { uint b[]; };
#define I gl_GlobalInvocationID.x
"""


class Host:
    def __init__(self, robust=False, robust_images=False):
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        self.instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        (physical,) = vk.vkEnumeratePhysicalDevices(self.instance)
        newest = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, robustImageAccess=robust_images)
        features = vk.VkPhysicalDeviceVulkan12Features(pNext=newest, timelineSemaphore=True)
        info = vk.VkDeviceCreateInfo(
            pNext=features,
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=1, pQueuePriorities=[1.0, 1.0])],
            ppEnabledExtensionNames=["VK_KHR_push_descriptor"],
            pEnabledFeatures=vk.VkPhysicalDeviceFeatures(robustBufferAccess=robust),
        )
        self.device = vk.vkCreateDevice(physical, info, None)
        self.queues = [vk.vkGetDeviceQueue(self.device, 1, index) for index in range(2)]
        self.pool = self.create("CommandPool", queueFamilyIndex=1)

    def create(self, kind, **members):
        return getattr(vk, f"vkCreate{kind}")(self.device, getattr(vk, f"Vk{kind}CreateInfo")(**members), None)

    def memory(self, size=256, kind=1):
        return vk.vkAllocateMemory(
            self.device, vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=kind), None
        )

    def buffer(self, values=None, count=8):
        """With a view of its mapped memory, which nothing writes unless there are `values`."""
        buffer, memory = self.create("Buffer", size=4 * count, usage=0x133), self.memory()
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        view = np.frombuffer(vk.vkMapMemory(self.device, memory, 0, 4 * count, 0), np.uint32)
        if values is not None:
            view[:] = values
        return buffer, view

    def image(self, width, height, depth=1, layers=1):
        image = self.create(
            "Image",
            imageType=vk.VK_IMAGE_TYPE_3D if depth > 1 else vk.VK_IMAGE_TYPE_2D,
            format=vk.VK_FORMAT_R32_UINT,
            extent=vk.VkExtent3D(width, height, depth),
            mipLevels=1,
            arrayLayers=layers,
            samples=1,
            usage=0xB,
        )
        vk.vkBindImageMemory(self.device, image, self.memory(kind=0), 0)
        return image

    def pipeline(self, name, body, kind=STORAGE, pushed=True, declared="", third=None):
        """`third` is the kind and the count of binding 2, which is `declared`."""
        code = glslcoop.compile(f"{HEADER}{declared}void main() {{ {body} }}", filename=f"{name}.comp", debug=True)
        return self.load(code.spirv, [(kind, 1), (kind, 1), *([third] if third else [])], pushed)

    def load(self, code, kinds=((STORAGE, 1),), pushed=True, entry="main"):
        bindings = [
            vk.VkDescriptorSetLayoutBinding(binding=number, descriptorType=kind, descriptorCount=count, stageFlags=0x20)
            for number, (kind, count) in enumerate(kinds)
        ]
        self.set_layout = self.create("DescriptorSetLayout", flags=int(pushed), pBindings=bindings)
        self.layout = self.create("PipelineLayout", pSetLayouts=[self.set_layout])
        module = self.create("ShaderModule", codeSize=len(code), pCode=code)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=0x20, module=module, pName=entry)
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        return vk.vkCreateComputePipelines(self.device, None, 1, [info], None)[0]

    def descriptor_set(self):
        """For the latest pipeline."""
        pool = self.create("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(STORAGE, 16)])
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[self.set_layout])
        return vk.vkAllocateDescriptorSets(self.device, info)[0]

    def write(self, target, binding, buffer=None, kind=STORAGE, count=1, **members):
        if buffer:
            members["pBufferInfo"] = [vk.VkDescriptorBufferInfo(buffer=buffer, range=FOREVER)]
        write = vk.VkWriteDescriptorSet(
            dstSet=target, dstBinding=binding, descriptorCount=count, descriptorType=kind, **members
        )
        vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)

    def run_set(self, commands, pipeline, bound):
        vk.vkCmdBindPipeline(commands, 1, pipeline)
        vk.vkCmdBindDescriptorSets(commands, 1, self.layout, 0, 1, [bound], 0, None)
        vk.vkCmdDispatch(commands, 2, 1, 1)
        self.finish(commands)

    def begin(self, level=0, pool=None):
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool or self.pool, level=level, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device, info)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        return commands

    def bind(self, commands, pipeline, *buffers):
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        infos = [vk.VkDescriptorBufferInfo(buffer=each, range=FOREVER) for each in buffers]
        write = vk.VkWriteDescriptorSet(descriptorCount=len(infos), descriptorType=STORAGE, pBufferInfo=infos)
        push = vk.vkGetDeviceProcAddr(self.device, "vkCmdPushDescriptorSetKHR")
        push(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, self.layout, 0, 1, [write])

    def dispatch(self, commands, pipeline, *buffers, groups=2):
        self.bind(commands, pipeline, *buffers)
        vk.vkCmdDispatch(commands, groups, 1, 1)

    def barrier(self, commands, source=(COMPUTE, WRITE), target=(COMPUTE, READ | WRITE)):
        barrier = vk.VkMemoryBarrier(srcAccessMask=source[1], dstAccessMask=target[1])
        vk.vkCmdPipelineBarrier(commands, source[0], target[0], 0, 1, [barrier], 0, None, 0, None)

    def timeline(self):
        return self.create("Semaphore", pNext=(kind := vk.VkSemaphoreTypeCreateInfo(semaphoreType=1)))  # noqa: F841

    def submit(self, commands, queue=0, wait=None, signal=None, fence=None):
        """The semaphores are timelines, which go to 1."""
        vk.vkEndCommandBuffer(commands)
        waits, signals = [wait] if wait else None, [signal] if signal else None
        values = vk.VkTimelineSemaphoreSubmitInfo(
            pWaitSemaphoreValues=wait and [1], pSignalSemaphoreValues=signal and [1]
        )
        info = vk.VkSubmitInfo(
            pNext=values,
            pWaitSemaphores=waits,
            pWaitDstStageMask=wait and [COMPUTE],
            pCommandBuffers=[commands],
            pSignalSemaphores=signals,
        )
        vk.vkQueueSubmit(self.queues[queue], 1, [info], fence)

    def finish(self, commands):
        self.submit(commands)
        vk.vkDeviceWaitIdle(self.device)
